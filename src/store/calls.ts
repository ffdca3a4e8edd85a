// The file of a worker's tool calls. The worker appends to it without a sync, so a kill loses nothing that it wrote,
// and the record that ends the operation binds it by its digest.

import { appendFileSync, openSync } from "node:fs";
import * as v from "valibot";
import { digestOf, matches } from "../base/digest.ts";
import { FILE_MODE, readIfPresent } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { plainJson } from "../base/plain.ts";
import { ANSWER_TOOL } from "../operation/configuration.ts";
import { Digest, type RecordedCalls } from "../operation/evidence.ts";
import type { OperationFolder } from "./layout.ts";
import type { Stored } from "./read.ts";

/** `subject` is the command or the path, or for another tool its arguments. */
const Began = v.object({
  type: v.literal("began"),
  call: v.number(),
  at: v.string(),
  tool: v.string(),
  subject: v.string(),
  isCheck: v.optional(v.boolean()),
});
/** `refused` means that the tool did not run: a gate blocked it, or its arguments were wrong. */
const Finished = v.object({
  type: v.literal("finished"),
  call: v.number(),
  outcome: v.picklist(["ok", "error", "refused"]),
  exitCode: v.optional(v.number()),
  durationMs: v.number(),
  output: Digest,
});
/** The worker knows this file as having one of these digests. `path` is the checkout's, also from a worktree. */
const Saw = v.object({ type: v.literal("saw"), path: v.string(), digests: v.array(v.nullable(v.string())) });

const CallLine = v.variant("type", [Began, Finished, Saw]);
export type CallLine = v.InferOutput<typeof CallLine>;

/** One with no `outcome` was running when the worker ended, or still is. */
export type ToolCall = Omit<
  v.InferOutput<typeof Began> & Partial<Omit<v.InferOutput<typeof Finished>, "type">>,
  "type"
>;

/** Gives the function that appends a line. The file is made by the first line, and then stays open. */
export function callWriter(folder: OperationFolder): (line: CallLine) => void {
  let descriptor: number | undefined;
  return (line) => {
    descriptor ??= openSync(folder.file("calls"), "a", FILE_MODE);
    appendFileSync(descriptor, `${plainJson(line)}\n`);
  };
}

/** An operation's end and the reply that tells of it read the same calls several times. */
let lastParsed: { bytes: Buffer; lines: CallLine[] } | undefined;

function parseLines(bytes: Buffer = Buffer.alloc(0)): CallLine[] {
  if (lastParsed?.bytes.equals(bytes)) return lastParsed.lines;
  const lines = bytes
    .toString()
    .split("\n")
    .flatMap((line) => (line && parseAs(CallLine, line)) || []);
  lastParsed = { bytes, lines };
  return lines;
}

function callsIn(lines: readonly CallLine[]): ToolCall[] {
  const calls = new Map<number, ToolCall>();
  for (const line of lines) {
    if (line.type === "saw") continue;
    const { type, ...fields } = line;
    const began = calls.get(line.call);
    if ("tool" in fields) calls.set(line.call, fields);
    else if (began) calls.set(line.call, { ...began, ...fields });
  }
  return [...calls.values()];
}

/** What the record that ends the operation says of these bytes. */
export function summarizeCalls(bytes: Buffer): RecordedCalls {
  const lines = parseLines(bytes);
  const calls = callsIn(lines).filter(({ isCheck, tool }) => !isCheck && tool !== ANSWER_TOOL);
  const commands = calls.filter(({ tool }) => tool === "bash");
  const last = commands.at(-1);
  const hasReads = lines.some(({ type }) => type === "saw");
  return {
    ...digestOf(bytes),
    total: calls.length,
    commands: commands.length,
    lastExit: last && (last.exitCode ?? "none"),
    hasReads,
  };
}

/** The file's lines so far, or for an ended operation those that its record binds. Undefined if they are not those. */
export function readCallLines({ folder, operation: { end } }: Stored): CallLine[] | undefined {
  if (end && !end.calls) return [];
  const bytes = readIfPresent(folder.file("calls"));
  return !end?.calls || matches(bytes, end.calls) ? parseLines(bytes) : undefined;
}

export function readCalls(stored: Stored): ToolCall[] | undefined {
  const lines = readCallLines(stored);
  return lines && callsIn(lines);
}

/** The commands and paths in a file of calls. It is parsed only if it may hold the lower-case text `wanted`. */
export function subjectsIn(bytes: Buffer | undefined, wanted: string): string[] {
  if (!bytes?.toString().toLowerCase().includes(plainJson(wanted).slice(1, -1))) return [];
  return callsIn(parseLines(bytes)).map(({ subject }) => subject);
}
