import { copyFile, mkdtemp, rm, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { statOf } from "./disk.ts";
import { gitFolder } from "./repository.ts";
import { git, gitFields, joinFields, type Place } from "./run.ts";
import type { Change, Entry } from "./trees.ts";

type Indexed = Place & { readonly index: string };

export async function withEmptyIndex<Result>(place: Place, use: (place: Indexed) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), "pions-index-"));
  try {
    return await use({ ...place, index: join(folder, "index") });
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** The copy knows which files are unchanged, so git need not read them. */
export function withIndexCopy<Result>(place: Place, use: (place: Place) => Promise<Result>): Promise<Result> {
  return withEmptyIndex(place, async (indexed) => {
    const real = join(await gitFolder(place), "index");
    const stats = await statOf(real);
    if (stats) {
      await copyFile(real, indexed.index);
      // Git rereads files that are as new as the index. A later time would hide an edit made in that same instant.
      const seconds = Math.floor(stats.mtimeMs / 1000);
      await utimes(indexed.index, seconds, seconds);
    }
    return use(indexed);
  });
}

export async function indexEntries(indexed: Place, paths: ReadonlySet<string>): Promise<(Entry & { path: string })[]> {
  const lines = await gitFields(indexed, ["ls-files", "-z", "--stage"]);
  return lines.flatMap((line) => {
    const path = line.slice(line.indexOf("\t") + 1);
    if (!paths.has(path)) return [];
    const [mode = "", id = ""] = line.split(" ", 2);
    return [{ path, mode, id }];
  });
}

/** Gives each path its `after` entry. */
export async function setEntries(indexed: Place, changes: readonly Omit<Change, "before">[]): Promise<void> {
  if (changes.length === 0) return;
  const input = joinFields(changes.map(({ path, after }) => `${after.mode} ${after.id}\t${path}`));
  await git(indexed, ["update-index", "-z", "--index-info"], { input });
}

export async function updateIndex(indexed: Place, flags: readonly string[], paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return;
  await git(indexed, ["update-index", ...flags, "-z", "--stdin"], { input: joinFields(paths) });
}

export async function editTree(place: Place, tree: string, changes: readonly Change[]): Promise<string> {
  if (changes.length === 0) return tree;
  return withEmptyIndex(place, async (indexed) => {
    await git(indexed, ["read-tree", tree]);
    await setEntries(indexed, changes);
    return git(indexed, ["write-tree"]);
  });
}
