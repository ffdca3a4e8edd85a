import { existsSync } from "node:fs";
import { count } from "../base/figures.ts";
import { shortId } from "../base/ids.ts";
import { clip, oneLine, plain } from "../base/plain.ts";
import { asRefusal } from "../base/refusal.ts";
import type { Snapshot } from "../client/owned-here.ts";
import { modelLabel } from "../operation/configuration.ts";
import type { NamedProcess } from "../operation/evidence.ts";
import type { Operation } from "../operation/state.ts";
import { reopenCommandFor } from "../pi/session-file.ts";
import { taskStart } from "../store/read.ts";
import { staleFiles } from "../store/stale.ts";
import { childrenOf } from "../store/summaries.ts";
import { threadOf } from "../store/threads.ts";
import { callLines, changeSection, checkLines } from "./evidence.ts";
import { verdictLine } from "./outcome.ts";
import { peopleLines } from "./people.ts";
import { figuresOf, statusAt } from "./record.ts";
import { timeline } from "./timeline.ts";

const TASK_BYTES = 4096;
const COLUMN_CHARS = 34;

export interface Section {
  readonly title: string;
  readonly lines: readonly string[];
}

/** Long lists and paths go on over several rows, so that no value is cut. */
function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) =>
    row.map(
      (cell) => oneLine(cell, 2000).match(new RegExp(`.{1,${COLUMN_CHARS}}(?:\\s|$)|.{1,${COLUMN_CHARS}}`, "gu")) ?? [],
    ),
  );
  const widths = (rows[0] ?? []).map((_, column) =>
    Math.max(...cells.flatMap((row) => row[column] ?? []).map((part) => part.trim().length)),
  );
  return cells.flatMap((row) =>
    Array.from({ length: Math.max(...row.map((parts) => parts.length)) }, (_, line) =>
      row
        .map((parts, column) => (parts[line] ?? "").trim().padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    ),
  );
}

function configurations({ request: { requested, resolved }, worker }: Operation): string[] {
  const { observed, placement } = worker ?? {};
  const list = (items: readonly string[] | undefined): string | undefined => items && (items.join(" ") || "none");
  const limits = Object.entries(resolved.limits).map(([name, value]) => `${name}=${value}`);
  const rows = [
    ["", "requested", "resolved", "observed"],
    ["profile", requested.profile, requested.profile, undefined],
    ["model", requested.model, modelLabel(resolved.model), observed && modelLabel(observed.model)],
    ["thinking", requested.thinkingLevel, resolved.thinkingLevel, observed?.thinkingLevel],
    ["tools", list(requested.tools), list(resolved.offeredTools), list(observed?.tools)],
    ["withheld", undefined, resolved.withheldTools.join(" "), undefined],
    ["excluded", undefined, resolved.excludedTools.join(" "), undefined],
    ["extensions", list(requested.extensions), resolved.extensions.join(" "), undefined],
    [
      "flags",
      undefined,
      [...resolved.piFlags, ...resolved.extensionFlags.map((name) => `--${name}`)].join(" "),
      undefined,
    ],
    ["host", requested.host, resolved.host, placement?.terminal.host],
    ["folder", requested.cwd, resolved.cwd, observed?.cwd],
    ["trusted", undefined, String(resolved.trusted), observed && String(observed.trusted)],
    ["limits", undefined, limits.join(" "), undefined],
    ["Pi", undefined, undefined, observed?.piVersion],
  ];
  return table(
    rows
      .filter((row) => row.slice(1).some(Boolean))
      .map((row) => row.map((cell, column) => cell || (column > 0 ? "-" : ""))),
  );
}

/** Damage to another operation of the thread is named here, and hides nothing of this one. */
function threadLines(snapshot: Snapshot): string[] {
  try {
    const steps = threadOf(snapshot).map(
      ({ folder, operation }) =>
        `${shortId(folder.id)} ${operation.state}${folder.id === snapshot.folder.id ? " (this one)" : ""}`,
    );
    return steps.length > 1 ? steps : [];
  } catch (error) {
    return [asRefusal(error).message];
  }
}

function processLines(processes: readonly NamedProcess[] = []): string[] {
  return processes.map(({ pid, name }) => `${pid} ${oneLine(name, 80)}`);
}

/** The command with which a person reopens the worker's Pi session. */
export function reopenCommand({ folder, operation }: Snapshot): string | undefined {
  const path = folder.store.session(operation.request.thread);
  return existsSync(path) ? reopenCommandFor(path) : undefined;
}

/** What a person comes for goes first, and what an auditor checks goes last. */
const FIRST_SECTIONS = [
  "",
  "Requirements (the worker's own claim)",
  "Check",
  "Changes",
  "Changed since it was read",
  "Files written",
  "Left running",
  "Task",
];
const LAST_SECTIONS = ["Acceptance", "Acceptance (partial result)", "Configuration"];

function placeOf({ title }: Section): number {
  if (FIRST_SECTIONS.includes(title)) return FIRST_SECTIONS.indexOf(title) - FIRST_SECTIONS.length;
  return LAST_SECTIONS.indexOf(title) + 1;
}

/** The whole record for a person. The first section has no title. Every line is safe for a terminal. */
export function sectionsOf(snapshot: Snapshot): Section[] {
  const { folder, operation, records } = snapshot;
  const { request, end, acceptance, block, worker } = operation;
  const current = statusAt(snapshot);
  const evidence = (end ? undefined : snapshot.progress?.evidence) ?? operation.evidence;
  const reopen = reopenCommand(snapshot);

  const children = childrenOf(snapshot);
  const { ancestors } = request.resolved;
  const toolCalls = Object.entries(evidence.toolCalls).map(([name, calls]) => `${name} ${calls}`);
  const task = taskStart(folder, TASK_BYTES) + (request.task.byteLength > TASK_BYTES ? "…" : "");
  const sections: [string, ...(string | false | undefined)[]][] = [
    [
      "",
      `${request.id}  ${current.name}`,
      [
        `${operation.state}${end?.cause ? ` (${end.cause.reason})` : ""}${operation.closed ? ", closed" : ""}`,
        ...figuresOf(current),
      ].join(" · "),
      current.facts,
      end?.cause?.message ?? (block && `${block.cause}: ${block.text}`),
    ],
    [
      "Asked",
      `${records[0]?.at} in ${request.caller.repository}`,
      `by Pi session ${request.caller.sessionId}, call ${clip(request.caller.toolCallId, 40)}`,
    ],
    ["Task", task, `${count(request.task.byteLength, "byte")}, sha256 ${request.task.sha256}`],
    ["Timeline", ...timeline(records), `head ${records.at(-1)?.hash}`],
    ["Configuration", ...configurations(operation)],
    [
      acceptance?.partial ? "Acceptance (partial result)" : "Acceptance",
      acceptance &&
        `${count(acceptance.byteLength, "byte")}, sha256 ${acceptance.sha256}\nid ${acceptance.acceptanceId}`,
    ],
    [
      "Requirements (the worker's own claim)",
      ...(acceptance?.verdicts.map((verdict) => verdictLine(verdict, 2000)) ?? request.requirements),
    ],
    ["Tool calls", toolCalls.join(", "), ...callLines(snapshot)],
    ["Check", ...checkLines(snapshot)],
    ["Changes", ...changeSection(operation)],
    ["Changed since it was read", ...staleFiles(snapshot).map((path) => oneLine(path, 1000))],
    ["Who did what", ...peopleLines(records)],
    [
      "Files written",
      ...(end?.work ? [] : evidence.filesWritten).map((path) => oneLine(path, 1000)),
      evidence.omitted > 0 && `(the evidence omits ${evidence.omitted} more entries)`,
    ],
    ["Guards", ...evidence.guards.map(({ guard, action }) => `${guard}: ${action}`)],
    ["Stopped with it", ...processLines(end?.stop.stopped)],
    ["Spared", ...processLines(end?.stop.spared)],
    ["Left running", ...processLines(end?.stop.leftRunning)],
    ["Thread", ...threadLines(snapshot)],
    ["Parent", ancestors.at(-1)],
    [
      "Children",
      ...children.summaries.map(({ operationId, state, name }) => `${shortId(operationId)} ${state} ${name}`),
      ...children.unreadable.map(({ problem }) => problem),
    ],
    [
      "Worker session",
      worker && (reopen ?? "none kept"),
      end?.session && `${count(end.session.byteLength, "byte")} at the end, sha256 ${end.session.sha256}`,
      worker &&
        reopen &&
        !operation.closed &&
        "Have it open only while no operation of the thread runs, or use --fork for a copy.",
    ],
  ];
  return sections
    .map(([title, ...texts]) => ({ title, lines: texts.flatMap((text) => (text ? plain(text).split("\n") : [])) }))
    .filter(({ lines }) => lines.length > 0)
    .sort((a, b) => placeOf(a) - placeOf(b));
}

export function sectionLines(sections: readonly Section[], paintTitle: (title: string) => string = String): string[] {
  return sections.flatMap(({ title, lines }) =>
    title ? ["", paintTitle(title), ...lines.map((line) => `  ${line}`)] : lines,
  );
}
