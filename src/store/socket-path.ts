import { lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { FOLDER_MODE } from "../base/files.ts";
import type { OperationFolder } from "./layout.ts";

/** The limit on macOS. Linux allows 107. */
const MAX_PATH_BYTES = 103;

/** Each listener gets a name of its own, because closing a server unlinks its path even after another has bound it. */
export function socketPath(folder: OperationFolder, listener: string): string {
  const name = `${folder.id.slice(0, 18)}.${listener}`;
  const inStore = join(folder.store.root, "sockets");
  const parent =
    Buffer.byteLength(join(inStore, name)) <= MAX_PATH_BYTES ? inStore : `/tmp/pions-${process.getuid?.()}`;
  mkdirSync(parent, { recursive: true, mode: FOLDER_MODE });
  const stats = lstatSync(parent);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
    throw new Error(`${parent} must be a folder that only you can open`);
  }
  return join(parent, name);
}
