import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { exists, statOf } from "../disk.ts";
import { foldersAbove } from "../paths.ts";
import { filterPooled } from "../pool.ts";
import { type Change, isAddition, isDeletion, pathsOf } from "../trees.ts";

/** The new paths that have no room, even after the deletions among `changes`. */
export async function blockedPaths(root: string, changes: readonly Change[]): Promise<string[]> {
  const deleted = new Set(pathsOf(changes.filter(isDeletion)));
  return filterPooled(pathsOf(changes.filter(isAddition)), (path) => isBlocked(root, path, deleted));
}

async function isBlocked(root: string, path: string, deleted: ReadonlySet<string>): Promise<boolean> {
  for (const folder of foldersAbove(path)) {
    const stats = await statOf(join(root, folder));
    if (!stats) return false;
    if (!stats.isDirectory()) return !deleted.has(folder);
    if (await exists(join(root, folder, ".git"))) return true;
  }
  const stats = await statOf(join(root, path));
  if (!stats) return false;
  if (!stats.isDirectory()) return true;
  const entries = await readdir(join(root, path), { recursive: true, withFileTypes: true });
  return entries.some(
    (entry) => !entry.isDirectory() && !deleted.has(relative(root, join(entry.parentPath, entry.name))),
  );
}
