import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sha256 } from "./digest.ts";
import { codeOf } from "./refusal.ts";

const MAX_HASHED_BYTES = 16 * 2 ** 20;
/** A file's times come from a clock that may lag this much behind `Date.now()`. */
export const CLOCK_TICK_MS = 10;
const UNREACHABLE = ["ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"];

function unlessUnreachable<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch (error) {
    if (UNREACHABLE.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** The SHA-256 of a regular file, or for one above 16 MiB its size and time. Undefined when there is none to read. */
export function fingerprintOf(path: string): string | undefined {
  return unlessUnreachable(() => {
    const stats = statSync(path);
    if (!stats.isFile()) return undefined;
    return stats.size > MAX_HASHED_BYTES ? `${stats.size}@${stats.mtimeMs}` : sha256(readFileSync(path));
  });
}

/** When the file's inode last changed, which unlike its modification time no program can set. */
export function changedAtMs(path: string): number | undefined {
  return unlessUnreachable(() => statSync(path).ctimeMs);
}

/** The path with its links followed, as far as it exists. */
export function realPathOf(path: string): string {
  return unlessUnreachable(() => realpathSync.native(path)) ?? join(realPathOf(dirname(path)), basename(path));
}
