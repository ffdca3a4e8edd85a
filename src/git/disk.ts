import { createHash } from "node:crypto";
import { createReadStream, type Stats } from "node:fs";
import { lstat, readFile, readlink } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../base/refusal.ts";
import { foldersAbove } from "./paths.ts";
import { mapPooled } from "./pool.ts";
import { MODE } from "./trees.ts";

const MAX_UNSTREAMED_BYTES = 256 * 1024;

export async function unlessMissing<Result>(call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

export function statOf(path: string): Promise<Stats | undefined> {
  return unlessMissing(lstat(path));
}

export async function exists(path: string): Promise<boolean> {
  return (await statOf(path)) !== undefined;
}

/** The files and links among `paths`, as git sees them: what lies behind a linked folder is not there. */
export async function findFiles(root: string, paths: readonly string[]): Promise<Map<string, Stats>> {
  const folders = new Set<string>();
  await mapPooled([...new Set(paths.flatMap(foldersAbove))], async (folder) => {
    const stats = await statOf(join(root, folder));
    if (stats?.isDirectory()) folders.add(folder);
  });
  const files = new Map<string, Stats>();
  const reachable = paths.filter((path) => foldersAbove(path).every((folder) => folders.has(folder)));
  await mapPooled(reachable, async (path) => {
    const stats = await statOf(join(root, path));
    if (stats?.isFile() || stats?.isSymbolicLink()) files.set(path, stats);
  });
  return files;
}

export function modeOf(stats: Stats): string {
  if (stats.isSymbolicLink()) return MODE.link;
  return stats.mode & 0o100 ? MODE.executable : MODE.file;
}

/** The id that git would give these exact bytes. `sampleId` is any id of the repository, and tells its hash. */
export async function blobIdOf(path: string, stats: Stats, sampleId = ""): Promise<string> {
  const hash = createHash(sampleId.length === 64 ? "sha256" : "sha1");
  hash.update(`blob ${stats.size}\0`);
  if (stats.isSymbolicLink()) return hash.update(await readlink(path, "buffer")).digest("hex");
  for await (const chunk of chunksOf(path, stats)) hash.update(chunk);
  return hash.digest("hex");
}

/** A stream costs more than it saves on a small file. */
export async function* chunksOf(path: string, stats: Stats): AsyncGenerator<Buffer> {
  if (stats.size <= MAX_UNSTREAMED_BYTES) yield await readFile(path);
  else yield* createReadStream(path);
}
