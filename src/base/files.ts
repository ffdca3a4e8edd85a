import { randomUUID } from "node:crypto";
import {
  closeSync,
  fdatasyncSync,
  fstatSync,
  fsync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { codeOf } from "./refusal.ts";

export const FILE_MODE = 0o600;
export const FOLDER_MODE = 0o700;

export function withFile<T>(path: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, flags, FILE_MODE);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The bytes are durable on return. A new file's name is not, until its folder is synced. */
export function writeSynced(path: string, data: string | Uint8Array, flags: "w" | "a" = "w"): void {
  withFile(path, flags, (descriptor) => {
    writeFileSync(descriptor, data);
    fdatasyncSync(descriptor);
  });
}

export function syncFolder(path: string): void {
  withFile(path, "r", fsyncSync);
}

/** Syncs files and folders side by side, off this thread. Any of them may become durable before any other. */
export async function syncAll(paths: readonly string[]): Promise<void> {
  await Promise.all(paths.map(syncInThread));
}

async function syncInThread(path: string): Promise<void> {
  const descriptor = openSync(path, "r");
  try {
    await promisify(fsync)(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** After a crash the file holds its old bytes or the new ones. */
export function replaceSynced(path: string, data: string | Uint8Array): void {
  writeSynced(`${path}.new`, data);
  renameSync(`${path}.new`, path);
  syncFolder(dirname(path));
}

/** Makes a private folder and any missing parents, durably. */
export function makeFolder(path: string): void {
  for (const parent of makeUnsyncedFolder(path)) syncFolder(parent);
}

/** Gives the folders that must be synced before the new ones are durable. */
export function makeUnsyncedFolder(path: string): string[] {
  const outermost = mkdirSync(path, { recursive: true, mode: FOLDER_MODE });
  if (outermost === undefined) return [];
  const parents: string[] = [];
  for (let made = path; made.length >= outermost.length; made = dirname(made)) parents.push(dirname(made));
  return parents;
}

/** For a file that means nothing after a reboot, can be rebuilt, or goes to `syncAll` next. */
export function writePrivate(path: string, data: string | Uint8Array, flag: "w" | "a" = "w"): void {
  writeFileSync(path, data, { mode: FILE_MODE, flag });
}

/** Creates the file with its content in one step. Of any number of racing processes, one gets true. */
export function createOnce(path: string, data: string, write = writePrivate): boolean {
  const staged = `${path}.${randomUUID()}`;
  try {
    write(staged, data);
    linkSync(staged, path);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  } finally {
    rmSync(staged, { force: true });
  }
}

export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export function readIfPresent(path: string): Buffer | undefined {
  return unlessMissing(() => readFileSync(path));
}

export function listFolder(path: string): string[] {
  return unlessMissing(() => readdirSync(path)) ?? [];
}

/** The end of a file, from wherever that falls in a line or a character. */
export function readTail(path: string, maxBytes: number): string {
  const tail = Buffer.allocUnsafe(maxBytes);
  const read = (file: number): number =>
    readSync(file, tail, 0, maxBytes, Math.max(0, fstatSync(file).size - maxBytes));
  return tail.toString("utf8", 0, unlessMissing(() => withFile(path, "r", read)) ?? 0);
}
