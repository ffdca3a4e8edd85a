import type { Stats } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { ChangedInPlace } from "../operation/changes.ts";
import { blobIdOf, findFiles, modeOf, unlessMissing } from "./disk.ts";
import { sortedOnce } from "./paths.ts";
import { mapPooled } from "./pool.ts";
import { findCommit } from "./repository.ts";
import { git, gitFields, type Place } from "./run.ts";
import { hiddenFiles, readStatus } from "./status.ts";
import { changesBetween, type Entry, MODE } from "./trees.ts";

/** `files` has each uncommitted path, with a digest of its mode and content. */
export const Fingerprint = v.object({ head: v.string(), files: v.array(v.tuple([v.string(), v.string()])) });
export type Fingerprint = v.InferOutput<typeof Fingerprint>;

/** A larger file is known by its size and time, and so is every file when more than this many are uncommitted. */
const MAX_HASHED_FILES = 10_000;
const MAX_HASHED_BYTES = 4 * 1024 * 1024;
const NO_FILE = "none";
const MAX_PATH_ARGUMENTS = 100;

/** Writes nothing. Does not cover ignored files, or the files of submodules and nested repositories. */
export async function takeFingerprint(checkout: Place): Promise<Fingerprint> {
  const [head, status, hidden] = await Promise.all([
    headOrEmptyTree(checkout),
    readStatus(checkout),
    hiddenFiles(checkout),
  ]);
  const paths = sortedOnce([...status.uncommitted, ...hidden]);
  const found = await findFiles(checkout.cwd, paths);
  const maxHashedBytes = paths.length > MAX_HASHED_FILES ? -1 : MAX_HASHED_BYTES;
  const files = await mapPooled(paths, async (path): Promise<[string, string]> => {
    checkout.signal?.throwIfAborted();
    return [path, await digestOfFile(join(checkout.cwd, path), found.get(path), head, maxHashedBytes)];
  });
  return { head, files };
}

async function headOrEmptyTree(checkout: Place): Promise<string> {
  return (await findCommit(checkout, "HEAD")) ?? git(checkout, ["hash-object", "-t", "tree", "--stdin"]);
}

/** Committing a file does not change it, and switching branches does. */
export async function changedBetween(
  checkout: Place,
  earlier: Fingerprint,
  later: Fingerprint,
): Promise<ChangedInPlace[]> {
  const committed = earlier.head === later.head ? [] : await changesBetween(checkout, earlier.head, later.head);
  const before = new Map([...committed.map(({ path, before }) => pair(path, before)), ...earlier.files]);
  const after = new Map([...committed.map(({ path, after }) => pair(path, after)), ...later.files]);
  const paths = sortedOnce([...before.keys(), ...after.keys()]).filter((path) => before.get(path) !== after.get(path));
  // A path that a fingerprint does not name is as both commits have it.
  const unchanged = await entriesIn(
    checkout,
    later.head,
    paths.filter((path) => !before.has(path) || !after.has(path)),
  );
  return paths.flatMap((path) => {
    const [was, is] = [before, after].map((side) => side.get(path) ?? unchanged.get(path) ?? NO_FILE);
    if (was === is) return [];
    if (is === NO_FILE) return { path, status: "deleted" };
    return { path, status: was === NO_FILE ? "added" : "modified", digest: is };
  });
}

async function entriesIn(checkout: Place, commit: string, paths: readonly string[]): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  const filter = paths.length <= MAX_PATH_ARGUMENTS ? ["--", ...paths] : [];
  const lines = await gitFields(checkout, ["ls-tree", "-r", "-z", commit, ...filter]);
  return new Map(
    lines.map((line) => {
      const [mode = "", _type, id = ""] = line.split(/[ \t]/, 3);
      return pair(line.slice(line.indexOf("\t") + 1), { mode, id });
    }),
  );
}

function pair(path: string, { mode, id }: Entry): [string, string] {
  return [path, mode === MODE.none ? NO_FILE : `${mode} ${id}`];
}

async function digestOfFile(
  path: string,
  stats: Stats | undefined,
  head: string,
  maxHashedBytes: number,
): Promise<string> {
  if (!stats) return NO_FILE;
  if (stats.size > maxHashedBytes) return `${modeOf(stats)} ${stats.size} ${stats.mtimeMs}`;
  const id = await unlessMissing(blobIdOf(path, stats, head));
  return id ? `${modeOf(stats)} ${id}` : NO_FILE;
}
