import type { Stats } from "node:fs";
import { chmod, mkdir, mkdtemp, readdir, rename, rmdir, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "../../base/refusal.ts";
import { statOf } from "../disk.ts";
import { foldersAbove, isAtOrUnder, sortedOnce } from "../paths.ts";
import { setEntries, withEmptyIndex } from "../private-index.ts";
import { git, type Place } from "../run.ts";
import { type Change, isDeletion, MODE, pathsOf } from "../trees.ts";
import type { Inspected } from "./inspect.ts";

/** Writes the `after` side of each file into a new folder under `staging`, as git would check it out. */
export async function stageFiles(checkout: Place, staging: string, changes: readonly Change[]): Promise<string> {
  await mkdir(staging, { recursive: true });
  const folder = await mkdtemp(join(staging, "files-"));
  const written = changes.filter((change) => !isDeletion(change));
  await withEmptyIndex(checkout, async (indexed) => {
    await setEntries(indexed, written);
    await git(indexed, ["checkout-index", "--all", `--prefix=${folder}/`]);
  });
  return folder;
}

/**
 * Each file changes in one step, so a kill leaves it on one side or the other.
 * Passes over the files that were edited since they were inspected, and gives their paths.
 */
export async function moveFiles(root: string, staged: string, files: readonly Inspected[]): Promise<string[]> {
  const edited = new Set<string>();
  for (const file of files.filter(isDeletion)) {
    const isDeleted = await deleteFile(root, file);
    if (!isDeleted) edited.add(file.path);
  }
  for (const file of files.filter((file) => !isDeletion(file))) {
    // What was to make way for a folder is still there, and may be a link that leads elsewhere.
    if (isAtOrUnder(file.path, edited)) continue;
    const isReplaced = await replaceFile(root, staged, file);
    if (!isReplaced) edited.add(file.path);
  }
  return [...edited];
}

async function deleteFile(root: string, { path, stats }: Inspected): Promise<boolean> {
  const target = join(root, path);
  if (!isSameFile(stats, await statOf(target))) return false;
  await unlink(target);
  return true;
}

async function replaceFile(root: string, staged: string, file: Inspected): Promise<boolean> {
  const source = join(staged, file.path);
  const target = join(root, file.path);
  if (!file.stats) await makeRoom(target);
  if (file.stats?.isFile() && file.after.mode !== MODE.link) await chmod(source, permissionsFor(file, file.stats));
  if (!isSameFile(file.stats, await statOf(target))) return false;
  await rename(source, target);
  return true;
}

/** Git knows only whether a file is executable, so a private file must be kept private here. */
function permissionsFor({ before, after }: Change, stats: Stats): number {
  const permissions = stats.mode & 0o777;
  if (before.mode === after.mode) return permissions;
  return after.mode === MODE.executable ? permissions | ((permissions & 0o444) >> 2) : permissions & 0o666;
}

function isSameFile(earlier: Stats | undefined, now: Stats | undefined): boolean {
  if (!earlier || !now) return earlier === now;
  return (
    earlier.ino === now.ino && earlier.size === now.size && earlier.mode === now.mode && earlier.mtimeMs === now.mtimeMs
  );
}

async function makeRoom(target: string): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const stats = await statOf(target);
  if (stats?.isDirectory()) await removeEmptyTree(target);
}

async function removeEmptyTree(folder: string): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await removeEmptyTree(join(folder, entry.name));
  }
  await removeIfEmpty(folder);
}

/** Removes the folders that the deletions among `changes` left empty. */
export async function pruneFolders(root: string, changes: readonly Change[]): Promise<void> {
  const folders = sortedOnce(pathsOf(changes.filter(isDeletion)).flatMap(foldersAbove));
  const real = new Set<string>();
  for (const folder of folders) {
    const stats = await statOf(join(root, folder));
    if (stats?.isDirectory() && foldersAbove(folder).every((above) => real.has(above))) real.add(folder);
  }
  for (const folder of [...real].reverse()) await removeIfEmpty(join(root, folder));
}

async function removeIfEmpty(folder: string): Promise<void> {
  try {
    await rmdir(folder);
  } catch (error) {
    const stays = ["ENOTEMPTY", "EEXIST", "ENOENT", "EBUSY", "EACCES", "EPERM"];
    if (!stays.includes(codeOf(error) ?? "")) throw error;
  }
}
