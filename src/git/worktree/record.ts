import type { ChangedFile, Unrecorded } from "../../operation/changes.ts";
import { isAtOrUnder, sortedOnce, withoutSlash } from "../paths.ts";
import { editTree } from "../private-index.ts";
import { keepCommit, REF_ROOT } from "../refs.ts";
import { commitTree, findCommit } from "../repository.ts";
import { git, type Place } from "../run.ts";
import { writeTree } from "../snapshot.ts";
import {
  type Change,
  changesBetween,
  describeChange,
  isDeletion,
  pathsOf,
  reversed,
  touchesSubmodule,
} from "../trees.ts";
import { readHistory } from "./history.ts";
import { ignoredOutputs } from "./ignored-outputs.ts";
import { readManifest } from "./manifest.ts";
import { readSetupOutputs } from "./setup-outputs.ts";
import { editedSubmodules } from "./submodules.ts";

export interface RecordRequest {
  /** The commit that the worktree was made at, and the tree that its changes are measured from. */
  readonly base: { readonly head: string; readonly tree: string };
  /** The work is kept as `refs/pions/<ref>`. What that ref kept before stays reachable. */
  readonly ref: string;
}

/** Nothing changed only if there are no `files`, no `commits` and nothing `unrecorded`. */
export interface Work {
  readonly tree: string;
  readonly commit: string;
  readonly head: string;
  /** Absent when `HEAD` is detached. */
  readonly branch?: string;
  readonly commits: number;
  readonly files: readonly ChangedFile[];
  readonly reverted: readonly string[];
  readonly unrecorded: readonly Unrecorded[];
}

/** The worktree's files as a tree, without what was copied in or made by its setup. */
export async function writeWork(worktree: Place, baseTree: string) {
  const manifest = await readManifest(worktree);
  const copies = new Set([...manifest.dependencies, ...pathsOf(manifest.included)]);
  const isCopy = (path: string) => isAtOrUnder(path, copies);
  const written = await writeTree(worktree, { base: baseTree, isLeftOut: isCopy });

  // A submodule's new commit lives only in this worktree, so a tree that named it could not be landed.
  const changes = await changesBetween(worktree, baseTree, written.tree);
  const setup = await readSetupOutputs(worktree);
  const unwanted = changes.filter((change) => isCopy(change.path) || touchesSubmodule(change) || setup.made(change));
  const tree = await editTree(worktree, written.tree, unwanted.map(reversed));
  const files = tree === written.tree ? changes : await changesBetween(worktree, baseTree, tree);
  return { tree, files, manifest, setup, ...sortRepositories(changes.filter(touchesSubmodule), written.repositories) };
}

/** The files that were uncommitted at the start, and that the worker has put back as the commit has them. */
async function findReverted(worktree: Place, base: RecordRequest["base"], files: readonly Change[]): Promise<string[]> {
  if (files.length === 0) return [];
  const uncommitted = await changesBetween(worktree, base.head, base.tree);
  const committed = new Map(uncommitted.map(({ path, before }) => [path, before.id]));
  return pathsOf(files.filter(({ path, after }) => committed.get(path) === after.id));
}

export async function recordWork(worktree: Place, { base, ref }: RecordRequest): Promise<Work> {
  const { tree, files, manifest, setup, moved, repositories } = await writeWork(worktree, base.tree);

  const head = (await findCommit(worktree, "HEAD")) ?? base.head;
  const branch = (await git(worktree, ["branch", "--show-current"])) || undefined;
  const [history, commits, earlier, ignored, edited, reverted] = await Promise.all([
    readHistory(worktree, head, branch),
    git(worktree, ["rev-list", "--count", `${base.head}..${head}`]),
    findCommit(worktree, `${REF_ROOT}/${ref}`),
    ignoredOutputs(worktree, tree, manifest),
    editedSubmodules(worktree, base.tree),
    findReverted(worktree, base, files),
  ]);
  const parents = [head, ...history.strayTips, ...history.stashes, ...(earlier ? [earlier] : [])];
  const commit = await commitTree(worktree, tree, parents, "Pions: recorded work");
  await keepCommit(worktree, ref, commit);

  const unrecorded = [
    ...named("ignored", await setup.without(ignored)),
    ...named("submodule", [...edited, ...moved]),
    ...named("repository", repositories),
    ...named("stash", history.stashes),
    ...named("commits", history.elsewhere),
  ];
  return {
    tree,
    commit,
    head,
    branch,
    commits: Number(commits),
    files: files.map(describeChange),
    reverted,
    unrecorded,
  };
}

/** A submodule that the checkout added but did not commit looks both deleted and untracked here, and is neither. */
function sortRepositories(submodules: readonly Change[], untracked: readonly string[]) {
  const deleted = pathsOf(submodules.filter(isDeletion));
  const uncommitted = new Set(untracked.map(withoutSlash).filter((path) => deleted.includes(path)));
  return {
    moved: pathsOf(submodules).filter((path) => !uncommitted.has(path)),
    repositories: untracked.filter((path) => !uncommitted.has(withoutSlash(path))),
  };
}

function named(type: Unrecorded["type"], names: readonly string[]): Unrecorded[] {
  return sortedOnce(names).map((name) => ({ type, name }));
}
