import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { createOnce, readIfPresent, unlessMissing, writePrivate } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { plain } from "../base/plain.ts";
import { ResolvedConfig } from "../operation/configuration.ts";
import { Placement, ProcessIdentity } from "../operation/evidence.ts";
import { MAX_MESSAGE_BYTES } from "../operation/limits.ts";
import type { OperationFolder } from "./layout.ts";

/** The files that a worker would run, as its caller loaded them. pi/pins.ts makes and checks these. */
export const Pins = v.object({
  loadedAtMs: v.number(),
  agentFolder: v.string(),
  /** The caller's folder, if Pi reads its project files. */
  project: v.optional(v.string()),
  /** For each of Pi's configuration files, a digest of the part that can run code. */
  digests: v.record(v.string(), v.string()),
  /** The extensions' files, which must be older than the load. */
  code: v.array(v.string()),
});
export type Pins = v.InferOutput<typeof Pins>;

/** What the owner leaves for the launcher and the worker. It holds no task and no secret. */
const Launch = v.object({ program: v.string(), args: v.array(v.string()), config: ResolvedConfig, pins: Pins });
export type Launch = v.InferOutput<typeof Launch>;

export function writeLaunch(folder: OperationFolder, launch: Launch): void {
  writePrivate(folder.file("launch.json"), JSON.stringify(launch));
}

/** Undefined if nothing was launched, or by another release. */
export function readLaunchIfKnown(folder: OperationFolder): Launch | undefined {
  return parseAs(Launch, readIfPresent(folder.file("launch.json")));
}

export function readLaunch(folder: OperationFolder): Launch {
  const launch = parseAs(Launch, readFileSync(folder.file("launch.json")));
  if (!launch) throw new Error("Pions has been updated since the caller's Pi started. Restart that Pi.");
  return launch;
}

/** A launcher that gets false must not let Pi run: the owner has given up on it. */
export function place(folder: OperationFolder, placement: Placement): boolean {
  return createOnce(folder.file("placement.json"), JSON.stringify(placement));
}

export function readPlacement(folder: OperationFolder): Placement | undefined {
  return parseAs(Placement, readIfPresent(folder.file("placement.json")));
}

/** Where the worker is. If it is nowhere yet, it never will be: this takes the file that a launcher must create. */
export function settlePlacement(folder: OperationFolder): Placement | undefined {
  return createOnce(folder.file("placement.json"), "null") ? undefined : readPlacement(folder);
}

/** `offspring` is all that the worker started. `services` are those that it still held open when it had answered. */
type ProcessNotes = "offspring" | "services";

export function noteProcesses(
  folder: OperationFolder,
  notes: ProcessNotes,
  identities: readonly ProcessIdentity[],
): void {
  writePrivate(folder.file(notes), identities.map((identity) => `${JSON.stringify(identity)}\n`).join(""), "a");
}

/** Most of them have long gone. */
export function readProcesses(folder: OperationFolder, notes: ProcessNotes): ProcessIdentity[] {
  const lines = readIfPresent(folder.file(notes))?.toString().split("\n") ?? [];
  return lines.flatMap((line) => (line && parseAs(ProcessIdentity, line)) || []);
}

export function writeExitStatus(folder: OperationFolder, status: number): void {
  writePrivate(folder.file("exit"), `${status}\n`);
}

/** For a worker that never ran. The cause stands in for its output. */
export function noteLaunchFailure(folder: OperationFolder, cause: string, status: number): void {
  writePrivate(folder.file("launcher-errors"), cause);
  writeExitStatus(folder, status);
}

export function readExitStatus(folder: OperationFolder): number | undefined {
  const status = /^(\d+)\n$/.exec(readIfPresent(folder.file("exit"))?.toString() ?? "")?.[1];
  return status === undefined ? undefined : Number(status);
}

/**
 * Says which inherited extension the worker's start is in now, or with "" that it is in none.
 * It appends, because this is on a task's path and ext4 flushes a file that is truncated and written again.
 */
export function noteStartingExtension(folder: OperationFolder, path: string): void {
  writePrivate(folder.file("starting"), `${path}\n`, "a");
}

export function readStartingExtension(folder: OperationFolder): string | undefined {
  return readIfPresent(folder.file("starting"))?.toString().split("\n").at(-2) || undefined;
}

/** The end of the screen that the launcher saved, or else of what it printed itself. */
export function readLastOutput(folder: OperationFolder): string {
  const saved = readIfPresent(folder.file("output")) ?? readIfPresent(folder.file("launcher-errors")) ?? "";
  const lines = plain(saved.toString())
    .split("\n")
    .map((line) => line.trimEnd());
  // Rules and blank rows are most of a TUI's screen. A character has at most three bytes for each UTF-16 unit.
  return lines
    .filter((line) => /[^\s\u2500\u2501]/.test(line))
    .join("\n")
    .slice(-MAX_MESSAGE_BYTES / 3);
}

/** Where a person who steps out of the worker goes back to, in the host's own terms. */
export function noteWayBack(folder: OperationFolder, place: string | undefined): void {
  if (place) writePrivate(folder.file("way-back"), place);
}

export function readWayBack(folder: OperationFolder): string | undefined {
  return readIfPresent(folder.file("way-back"))?.toString();
}

/** Tells whoever waits for the workspace to close that a person is in it, and that it closes when they leave. */
export function noteKeptForPerson(folder: OperationFolder): void {
  unlessMissing(() => writePrivate(folder.file("kept-for-person"), ""));
}

export function isKeptForPerson(folder: OperationFolder): boolean {
  return existsSync(folder.file("kept-for-person"));
}
