import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Unrecorded } from "../../operation/changes.ts";
import { isDependency, sortedOnce } from "../paths.ts";
import { gitFolder } from "../repository.ts";
import type { Place } from "../run.ts";
import { readStatus } from "../status.ts";
import { changesBetween, pathsOf } from "../trees.ts";
import { ignoredOutputs } from "./ignored-outputs.ts";
import { writeWork } from "./record.ts";

interface Recorded {
  readonly tree: string;
  readonly unrecorded: readonly Unrecorded[];
  readonly atMs: number;
}

/** A file that is deleted leaves its time on the nearest folder that is left. */
function lastChangeMs(path: string): number {
  const above = dirname(path);
  const isInFolder = lstatSync(above, { throwIfNoEntry: false })?.isDirectory();
  return (isInFolder && lstatSync(path, { throwIfNoEntry: false })?.ctimeMs) || lastChangeMs(above);
}

/** A file that has been edited is uncommitted now, or was when it was recorded, or has gone into git's index. */
async function isTouchedSince(worktree: Place, { tree, atMs }: Recorded): Promise<boolean> {
  const [{ uncommitted, ignored }, recorded, git] = await Promise.all([
    readStatus(worktree),
    changesBetween(worktree, "HEAD", tree),
    gitFolder(worktree),
  ]);
  const paths = [...uncommitted, ...ignored.filter((path) => !isDependency(path)), ...pathsOf(recorded)];
  return [join(git, "index"), ...paths.map((path) => join(worktree.cwd, path))].some(
    (path) => lastChangeMs(path) > atMs,
  );
}

/** The files in which a worktree differs from its record. It looks at times first, which costs a third as much. */
export async function editedSince(worktree: Place, recorded: Recorded): Promise<string[]> {
  if (!(await isTouchedSince(worktree, recorded))) return [];
  const { tree, files, manifest, setup } = await writeWork(worktree, recorded.tree);
  const ignored = await setup.without(await ignoredOutputs(worktree, tree, manifest));
  const isNew = (path: string): boolean => !recorded.unrecorded.some(({ name }) => name === path);
  return sortedOnce([...pathsOf(files), ...ignored.filter(isNew)]);
}
