import { dirname, join } from "node:path";
import { changedAtMs } from "../../base/file-state.ts";
import { gitFolder } from "../repository.ts";
import type { Place } from "../run.ts";
import { readStatus } from "../status.ts";
import { pathsOf } from "../trees.ts";
import { writeWork } from "./record.ts";

interface Recorded {
  readonly tree: string;
  readonly files: readonly { readonly path: string }[];
  readonly atMs: number;
}

/** A file that has been edited is now uncommitted, or has gone into git's index, or is a recorded one put back. */
async function isTouchedSince(worktree: Place, { files, atMs }: Recorded): Promise<boolean> {
  const [{ uncommitted }, git] = await Promise.all([readStatus(worktree), gitFolder(worktree)]);
  const paths = [...uncommitted, ...pathsOf(files)].map((path) => join(worktree.cwd, path));
  return [join(git, "index"), ...paths].some((path) => (changedAtMs(path) ?? changedAtMs(dirname(path)) ?? 0) > atMs);
}

/** The files in which a worktree differs from its record. It looks at times first, which costs a third as much. */
export async function editedSince(worktree: Place, recorded: Recorded): Promise<string[]> {
  if (!(await isTouchedSince(worktree, recorded))) return [];
  return pathsOf((await writeWork(worktree, recorded.tree)).files);
}
