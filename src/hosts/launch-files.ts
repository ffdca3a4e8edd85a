import { readFileSync } from "node:fs";
import * as v from "valibot";
import { ResolvedConfig } from "../operation/configuration.ts";
import { Placement, ProcessIdentity } from "../operation/evidence.ts";
import { Pins } from "../pi/pins.ts";
import { createOnce, parseAs, readIfPresent, writePrivate } from "../store/files.ts";
import type { Folder } from "../store/layout.ts";

/** What the owner leaves for the launcher and the worker. It holds no task and no secret. */
const Launch = v.object({ program: v.string(), args: v.array(v.string()), config: ResolvedConfig, pins: Pins });
export type Launch = v.InferOutput<typeof Launch>;

export function writeLaunch(folder: Folder, launch: Launch): void {
  writePrivate(folder.file("launch.json"), JSON.stringify(launch));
}

export function readLaunch(folder: Folder): Launch {
  const launch = parseAs(Launch, readFileSync(folder.file("launch.json")));
  if (!launch) throw new Error("Pions has been updated since the caller's Pi started. Restart that Pi.");
  return launch;
}

/** A launcher that gets false must not let Pi run: the owner has given up on it. */
export function place(folder: Folder, placement: Placement): boolean {
  return createOnce(folder.file("placement.json"), JSON.stringify(placement));
}

export function readPlacement(folder: Folder): Placement | undefined {
  return parseAs(Placement, readIfPresent(folder.file("placement.json")));
}

/** Where the worker is. If it is nowhere yet, it never will be: this takes the file that a launcher must create. */
export function settlePlacement(folder: Folder): Placement | undefined {
  return createOnce(folder.file("placement.json"), "null") ? undefined : readPlacement(folder);
}

/** `offspring` is all that the worker started. `services` are those that it still held open when it had answered. */
type ProcessNotes = "offspring" | "services";

export function noteProcesses(folder: Folder, notes: ProcessNotes, identities: readonly ProcessIdentity[]): void {
  writePrivate(folder.file(notes), identities.map((identity) => `${JSON.stringify(identity)}\n`).join(""), "a");
}

/** Most of them have long gone. */
export function readProcesses(folder: Folder, notes: ProcessNotes): ProcessIdentity[] {
  const lines = readIfPresent(folder.file(notes))?.toString().split("\n") ?? [];
  return lines.flatMap((line) => (line && parseAs(ProcessIdentity, line)) || []);
}

/** As in a shell, the exit status after a signal is this plus its number. */
export const SIGNALLED_STATUS = 128;

export function writeExitStatus(folder: Folder, status: number): void {
  writePrivate(folder.file("exit"), `${status}\n`);
}

export function readExitStatus(folder: Folder): number | undefined {
  const status = /^(\d+)\n$/.exec(readIfPresent(folder.file("exit"))?.toString() ?? "")?.[1];
  return status === undefined ? undefined : Number(status);
}

/** Says which inherited extension the worker's start is in now, or with "" that it is in none. */
export function noteStartingExtension(folder: Folder, path: string): void {
  writePrivate(folder.file("starting"), path);
}

export function readStartingExtension(folder: Folder): string | undefined {
  return readIfPresent(folder.file("starting"))?.toString() || undefined;
}
