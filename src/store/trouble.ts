// Why an operation has no owner: the last one could not write. Its successors back off, and everyone can say why.
import { lstatSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { unlessMissing } from "../base/files.ts";
import { firstBytes } from "../base/plain.ts";
import { messageOf } from "../base/refusal.ts";
import { ownershipOf } from "./claims.ts";
import type { OperationFolder } from "./layout.ts";

/** A link this short lives in its inode, so it can be made on a disk with no free block. */
const MAX_NOTE_BYTES = 59;
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 15_000;
/** Fewer failures in a row than this are worth waiting out in silence. */
const LASTING_FAILURES = 3;

function readTrouble(folder: OperationFolder): { failures: number; cause: string; atMs: number } | undefined {
  return unlessMissing(() => {
    const [failures, ...cause] = readlinkSync(folder.file("trouble")).split(" ");
    return { failures: Number(failures), cause: cause.join(" "), atMs: lstatSync(folder.file("trouble")).mtimeMs };
  });
}

export function noteTrouble(folder: OperationFolder, error: unknown): void {
  const failures = (readTrouble(folder)?.failures ?? 0) + 1;
  clearTrouble(folder);
  symlinkSync(
    firstBytes(`${failures} ${messageOf(error).replace(/ '.*$/s, "")}`, MAX_NOTE_BYTES),
    folder.file("trouble"),
  );
}

export function clearTrouble(folder: OperationFolder): void {
  rmSync(folder.file("trouble"), { force: true });
}

export function isBackingOff(folder: OperationFolder): boolean {
  const trouble = readTrouble(folder);
  if (!trouble) return false;
  return Math.abs(Date.now() - trouble.atMs) < Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** trouble.failures);
}

/** What keeps the operation from having an owner, if that has lasted. */
export function troubleOf(folder: OperationFolder): string | undefined {
  const trouble = readTrouble(folder);
  if (!trouble || trouble.failures < LASTING_FAILURES || ownershipOf(folder).type !== "free") return undefined;
  return `The record of operation ${folder.id} cannot be written (${trouble.cause}). Its worker keeps what it has, and it goes on by itself once that is mended.`;
}
