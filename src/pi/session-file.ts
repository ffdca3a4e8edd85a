import { randomBytes } from "node:crypto";
import { dirname } from "node:path";
import * as v from "valibot";
import { digestOf } from "../base/digest.ts";
import { shellWord } from "../base/figures.ts";
import { makeFolder, readIfPresent, replaceSynced, writePrivate } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import type { Digest } from "../operation/evidence.ts";

const Entry = v.object({ type: v.string(), id: v.string(), name: v.optional(v.string()) });

/** Pi would create the file with the default mode. */
export function ensureSessionFile(path: string): void {
  makeFolder(dirname(path));
  writePrivate(path, "", "a");
}

const Header = v.looseObject({ type: v.literal("session"), cwd: v.string() });

/** Pi takes its folder from the session's first line, and stops to ask when that folder is gone. */
export function moveSession(path: string, cwd: string): void {
  const bytes = readIfPresent(path) ?? Buffer.alloc(0);
  const headerEnd = bytes.indexOf("\n");
  const header = parseAs(Header, bytes.subarray(0, headerEnd));
  if (!header || header.cwd === cwd) return;
  replaceSynced(path, Buffer.concat([Buffer.from(JSON.stringify({ ...header, cwd })), bytes.subarray(headerEnd)]));
}

/** Appends the entry that Pi's `/name` would. docs/adr/0007-shortcuts.md says why this does not go through Pi. */
export function markSessionName(path: string, mark: string): void {
  const text = readIfPresent(path)?.toString() ?? "";
  const lines = text.trimEnd().split("\n");
  const lastLine = lines.findLast((line) => parseAs(Entry, line));
  const nameLine = lines.findLast((line) => line.startsWith('{"type":"session_info"'));
  const last = parseAs(Entry, lastLine);
  const name = parseAs(Entry, nameLine)?.name ?? "";
  if (!last || name.endsWith(mark)) return;
  const entry = {
    type: "session_info",
    id: randomBytes(4).toString("hex"),
    parentId: last.type === "session" ? null : last.id,
    timestamp: new Date().toISOString(),
    name: `${name} ${mark}`.trimStart(),
  };
  writePrivate(path, `${text.endsWith("\n") ? "" : "\n"}${JSON.stringify(entry)}\n`, "a");
}

/** The command with which a person opens a session file. */
export function reopenCommandFor(path: string): string {
  return `pi --session ${shellWord(path)}`;
}

/** The digest of all but the first line, or of that much of it, since a follow-up appends to the same file. */
export function sessionDigest(path: string, byteLength?: number): Digest | undefined {
  const bytes = readIfPresent(path);
  return bytes && digestOf(bytes.subarray(bytes.indexOf("\n") + 1).subarray(0, byteLength));
}
