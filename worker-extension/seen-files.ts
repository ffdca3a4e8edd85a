import { basename } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { CLOCK_TICK_MS, changedAtMs, fingerprintOf, realPathOf } from "../src/base/file-state.ts";
import { toolPath } from "../src/pi/paths.ts";
import type { Assignment } from "./assignment.ts";
import { recordOwnChanges, recordRead } from "./reads.ts";

const MAX_COMMANDS = 200;

/** What a worker knows of the files that it has read or written. It outlasts a reload. */
export class SeenFiles {
  readonly #fingerprints = new Map<string, string | undefined>();
  #commands: { command: string; fromMs: number; toMs: number }[] = [];
  #beganAtMs: number | undefined;

  begin(): void {
    this.#beganAtMs ??= Date.now();
  }

  /** The files whose content the worker's answer may rest on. */
  readonly read = new Set<string>();

  /** Gives the file's fingerprint. */
  see(path: string): string | undefined {
    const fingerprint = fingerprintOf(path);
    this.#fingerprints.set(path, fingerprint);
    return fingerprint;
  }

  noteCommand(command: string, fromMs: number): void {
    this.#commands = [...this.#commands, { command, fromMs, toMs: Date.now() }].slice(-MAX_COMMANDS);
  }

  /** Whether the file holds a change that the worker has neither seen nor, by a command that names it, made itself. */
  hasUnseenChange(path: string): boolean {
    const atMs = changedAtMs(path);
    if (atMs === undefined) return false;
    const isOwn = this.#commands.some(
      ({ command, fromMs, toMs }) => fromMs - CLOCK_TICK_MS <= atMs && atMs <= toMs && command.includes(basename(path)),
    );
    if (isOwn) return false;
    if (this.#fingerprints.has(path)) return this.#fingerprints.get(path) !== fingerprintOf(path);
    return atMs > (this.#beganAtMs ?? atMs);
  }
}

/** Keeps `write` from replacing a change that the worker has not seen. `edit` fails by itself where text has changed. */
export function installSeenFiles(pi: ExtensionAPI, assignment: Assignment): void {
  const { seenFiles } = assignment;
  const askedAtMs = new Map<string, number>();
  /** Edits to files that held an unseen change. They show the worker nothing of the rest of the file. */
  const blindEdits = new Set<string>();
  const pathIn = (input: object, cwd: string): string | undefined =>
    "path" in input && typeof input.path === "string" ? realPathOf(toolPath(cwd, input.path)) : undefined;

  pi.on("agent_start", () => seenFiles.begin());
  pi.on("tool_call", ({ toolName, toolCallId, input }, { cwd }) => {
    if (toolName === "bash") askedAtMs.set(toolCallId, Date.now());
    const path = toolName === "write" || toolName === "edit" ? pathIn(input, cwd) : undefined;
    if (!path || !seenFiles.hasUnseenChange(path)) return undefined;
    if (toolName === "write") {
      return {
        block: true,
        reason: `${path} has changed in a way that you have not seen. Read it, then write it again.`,
      };
    }
    blindEdits.add(toolCallId);
    return undefined;
  });
  pi.on("tool_result", ({ toolName, toolCallId, input, isError }, { cwd }) => {
    const fromMs = askedAtMs.get(toolCallId);
    askedAtMs.delete(toolCallId);
    if (fromMs !== undefined) {
      seenFiles.noteCommand(String(input.command), fromMs);
      recordOwnChanges(assignment, String(input.command), fromMs);
    }
    const isBlind = blindEdits.delete(toolCallId);
    const path = ["read", "write", "edit"].includes(toolName) ? pathIn(input, cwd) : undefined;
    if (!path || isError || isBlind) return;
    const fingerprint = seenFiles.see(path);
    if (toolName === "read") seenFiles.read.add(path);
    if (seenFiles.read.has(path)) recordRead(assignment, path, fingerprint);
  });
}
