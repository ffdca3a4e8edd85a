import { Refusal } from "../base/refusal.ts";
import { requireHead } from "./check.ts";
import { findFiles } from "./disk.ts";
import { filesWithCarriageReturns, restoreCrlf } from "./line-endings.ts";
import { sortedOnce, withoutSlash } from "./paths.ts";
import { updateIndex, withIndexCopy } from "./private-index.ts";
import { commitTree } from "./repository.ts";
import { git, gitFields, type Place } from "./run.ts";
import { hiddenFiles } from "./status.ts";
import { changesBetween, isDeletion, parseChanges, pathsOf } from "./trees.ts";

export interface Snapshot {
  readonly head: string;
  readonly tree: string;
  /** Holds `tree` on top of `head`. Git may collect it unless it is given to `keepCommit`. */
  readonly commit: string;
}

export interface TreeOptions {
  /** An earlier tree. Its files stay in the snapshot even if they are ignored by now. */
  readonly base?: string;
  /** Look for CRLF only here and in what differs from `base`, which saves reading every file. */
  readonly focus?: readonly string[];
  readonly isLeftOut?: (path: string) => boolean;
}

export interface WrittenTree {
  readonly tree: string;
  /** Untracked repositories, which a tree cannot hold. */
  readonly repositories: readonly string[];
}

const ADD = ["--add", "--remove", "--replace"];

export async function takeSnapshot(checkout: Place, base?: string): Promise<Snapshot> {
  const head = await requireHead(checkout);
  const { tree } = await writeTree(checkout, { base });
  const commit = await commitTree(checkout, tree, [head], "Pions: snapshot");
  return { head, tree, commit };
}

/** The working files as a tree. */
export function writeTree(place: Place, options: TreeOptions): Promise<WrittenTree> {
  return withIndexCopy(place, async (indexed) => {
    const { added, repositories } = await addWorkingFiles(indexed, options);
    const draft = await git(indexed, ["write-tree"]);

    const moved = options.base ? await changesBetween(place, options.base, draft) : [];
    const ignored = await findFiles(place.cwd, pathsOf(moved.filter(isDeletion)));
    await updateIndex(indexed, ADD, [...ignored.keys()]);

    const { focus } = options;
    const suspects = focus ? [...focus, ...added, ...pathsOf(moved)] : await filesWithCarriageReturns(indexed);
    const restored = await restoreCrlf(indexed, sortedOnce(suspects));

    const isFinal = ignored.size === 0 && restored === 0;
    return { tree: isFinal ? draft : await git(indexed, ["write-tree"]), repositories };
  });
}

/** `git add -A` would die on a nested repository without a commit, and pass over hidden edits. */
async function addWorkingFiles(indexed: Place, { isLeftOut }: TreeOptions) {
  const [hidden, tracked, untracked] = await Promise.all([
    hiddenFiles(indexed),
    gitFields(indexed, ["diff-files", "-z", "--raw", "-0", "--ignore-submodules=dirty"]).then(parseChanges),
    gitFields(indexed, ["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  await updateIndex(indexed, ["--no-assume-unchanged"], hidden);
  await updateIndex(indexed, ["--no-skip-worktree"], hidden);

  const wanted = untracked.filter((path) => !isLeftOut?.(withoutSlash(path)));
  const repositories = wanted.filter((path) => path.endsWith("/"));
  const files = wanted.filter((path) => !path.endsWith("/"));
  const added = [...hidden, ...pathsOf(tracked.filter((change) => !isDeletion(change))), ...files];
  await refuseUnreadableNames(indexed, [...pathsOf(tracked), ...files]);
  await updateIndex(indexed, ["--force-remove"], pathsOf(tracked.filter(isDeletion)));
  await updateIndex(indexed, ADD, added);
  return { added, repositories };
}

/** A name that is not UTF-8 no longer names its file once decoded, so the file would be dropped in silence. */
async function refuseUnreadableNames(place: Place, paths: readonly string[]): Promise<void> {
  const suspects = paths.filter((path) => path.includes("\uFFFD"));
  const found = await findFiles(place.cwd, suspects);
  const unreadable = suspects.find((path) => !found.has(path));
  if (unreadable) throw new Refusal("invalid_input", `The name of ${unreadable} is not UTF-8. Rename or ignore it.`);
}
