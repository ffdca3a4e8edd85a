import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { logFailure } from "../base/diagnostics.ts";
import { FOLDER_MODE, writePrivate } from "../base/files.ts";
import type { OperationFolder } from "./layout.ts";

const markOf = ({ store, id }: OperationFolder): string => join(store.unread, id);

/** The mark is only a hint for people, so failing to change it fails nothing else. */
function changeMark(change: () => void): void {
  try {
    change();
  } catch (error) {
    logFailure("note whether a result was read", error);
  }
}

export function markUnread(folder: OperationFolder): void {
  changeMark(() => {
    mkdirSync(folder.store.unread, { recursive: true, mode: FOLDER_MODE });
    writePrivate(markOf(folder), "");
  });
}

export function markRead(folder: OperationFolder): void {
  changeMark(() => rmSync(markOf(folder), { force: true }));
}

export function isUnread(folder: OperationFolder): boolean {
  return existsSync(markOf(folder));
}
