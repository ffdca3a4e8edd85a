import type { Stats } from "node:fs";
import { join } from "node:path";
import { requireHead } from "./check.ts";
import { blobIdOf, findFiles, modeOf, unlessMissing } from "./disk.ts";
import { sortedOnce } from "./paths.ts";
import { mapPooled } from "./pool.ts";
import type { Place } from "./run.ts";
import { hiddenFiles, readStatus } from "./status.ts";
import { changesBetween, type Entry, MODE } from "./trees.ts";

export interface Fingerprint {
  readonly head: string;
  /** Each uncommitted path, with a digest of its mode and content. */
  readonly files: readonly (readonly [path: string, digest: string])[];
}

/** A larger file is known by its size and time. */
const MAX_HASHED_BYTES = 4 * 1024 * 1024;
const NO_FILE = "none";

/** Writes nothing. Does not cover ignored files, or the files of submodules and nested repositories. */
export async function takeFingerprint(checkout: Place): Promise<Fingerprint> {
  const [head, status, hidden] = await Promise.all([
    requireHead(checkout),
    readStatus(checkout),
    hiddenFiles(checkout),
  ]);
  const paths = sortedOnce([...status.uncommitted, ...hidden]);
  const found = await findFiles(checkout.cwd, paths);
  const files = await mapPooled(paths, async (path): Promise<[string, string]> => {
    checkout.signal?.throwIfAborted();
    return [path, await digestOfFile(join(checkout.cwd, path), found.get(path), head)];
  });
  return { head, files };
}

/** Committing a file does not change it, and switching branches does. */
export async function changedBetween(checkout: Place, earlier: Fingerprint, later: Fingerprint): Promise<string[]> {
  const committed = earlier.head === later.head ? [] : await changesBetween(checkout, earlier.head, later.head);
  const before = new Map([...committed.map(({ path, before }) => pair(path, before)), ...earlier.files]);
  const after = new Map([...committed.map(({ path, after }) => pair(path, after)), ...later.files]);
  const paths = sortedOnce([...before.keys(), ...after.keys()]);
  return paths.filter((path) => before.get(path) !== after.get(path));
}

function pair(path: string, { mode, id }: Entry): [string, string] {
  return [path, mode === MODE.none ? NO_FILE : `${mode} ${id}`];
}

async function digestOfFile(path: string, stats: Stats | undefined, head: string): Promise<string> {
  if (!stats) return NO_FILE;
  if (stats.size > MAX_HASHED_BYTES) return `${modeOf(stats)} ${stats.size} ${stats.mtimeMs}`;
  const id = await unlessMissing(blobIdOf(path, stats, head));
  return id ? `${modeOf(stats)} ${id}` : NO_FILE;
}
