// What was on a worker's screen explains an end that nothing else does. Its launcher saves that, because only the
// launcher still has the caller's environment, and so knows which secrets to mask.
import { MAX_MESSAGE_BYTES } from "../operation/limits.ts";
import type { Operation } from "../operation/state.ts";
import { knownSecrets } from "../pi/credentials.ts";
import { createOnce, readIfPresent, unlessMissing } from "../store/files.ts";
import type { Folder } from "../store/layout.ts";
import { readLog } from "../store/read.ts";
import { plain } from "../text/plain.ts";
import { maskOf } from "../text/secrets.ts";
import { carriedEnvironment } from "./environment.ts";

export function isUnexplained({ toward }: Operation): boolean {
  return !toward || toward.cause?.reason === "start_timeout";
}

/** In a launcher, once the worker has exited. A discarded draft has no folder to save it in. */
export async function saveLastOutput(folder: Folder, readScreen: () => Promise<string>): Promise<void> {
  const { operation } = readLog(folder);
  if (operation && (operation.end || !isUnexplained(operation))) return;
  const screen = maskOf(knownSecrets(carriedEnvironment()))(await readScreen());
  unlessMissing(() => createOnce(folder.file("output"), screen));
}

/** The end of what the launcher saved, or else of what it printed itself. */
export function readLastOutput(folder: Folder): string {
  const saved = readIfPresent(folder.file("output")) ?? readIfPresent(folder.file("launcher-errors")) ?? "";
  const lines = plain(saved.toString())
    .split("\n")
    .map((line) => line.trimEnd());
  // Rules and blank rows are most of a TUI's screen. A character has at most three bytes for each UTF-16 unit.
  return lines
    .filter((line) => /[^\s─━]/.test(line))
    .join("\n")
    .slice(-MAX_MESSAGE_BYTES / 3);
}
