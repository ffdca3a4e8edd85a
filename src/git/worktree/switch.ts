import { rm } from "node:fs/promises";
import { join } from "node:path";
import { pruneFolders } from "../landing/move-files.ts";
import { mapPooled } from "../pool.ts";
import { withEmptyIndex } from "../private-index.ts";
import { git, joinFields, type Place } from "../run.ts";
import { changesBetween, isDeletion, pathsOf, touchesSubmodule } from "../trees.ts";

/** Takes a worktree's files from one tree to another, over whatever is there. Never use it on a person's checkout. */
export async function switchFiles(worktree: Place, before: string, after: string): Promise<void> {
  if (before === after) return;
  const changes = (await changesBetween(worktree, before, after)).filter((change) => !touchesSubmodule(change));
  await mapPooled(changes.filter(isDeletion), ({ path }) => rm(join(worktree.cwd, path), { force: true }));
  await pruneFolders(worktree.cwd, changes);
  const input = joinFields(pathsOf(changes.filter((change) => !isDeletion(change))));
  await withEmptyIndex(worktree, async (indexed) => {
    await git(indexed, ["read-tree", after]);
    await git(indexed, ["checkout-index", "--force", "-z", "--stdin"], { input });
  });
}
