// The sections of `show` on what ran and what changed.
import { existsSync } from "node:fs";
import { count, duration } from "../base/figures.ts";
import { oneLine } from "../base/plain.ts";
import type { Operation } from "../operation/state.ts";
import { readCalls, type ToolCall } from "../store/calls.ts";
import type { Stored } from "../store/read.ts";
import { changesOf, unrecordedNames } from "./changes.ts";
import { checkOf, checkWords } from "./facts.ts";
import { detailOf } from "./timeline.ts";

const MAX_SHOWN_CALLS = 500;

function callLine({ at, tool, subject, outcome, exitCode, durationMs, isCheck }: ToolCall): string {
  const ending = exitCode === undefined ? (outcome ?? "unfinished") : `exit ${exitCode}`;
  const time = durationMs === undefined ? "" : duration(durationMs);
  return `${oneLine(at.slice(11, 19), 8)} ${time.padStart(7)}  ${ending.padEnd(10)}  ${oneLine(`${isCheck ? "(check) " : ""}${tool} ${subject}`, 1000)}`;
}

export function callLines(stored: Stored): string[] {
  const calls = readCalls(stored);
  if (!calls) return ["The stored calls are not the ones on record. Restore them from a backup or an export."];
  const earlier = calls.length - MAX_SHOWN_CALLS;
  return [
    ...(earlier > 0 ? [`(--json has ${earlier} earlier ones)`] : []),
    ...calls.slice(-MAX_SHOWN_CALLS).map(callLine),
  ];
}

export function checkLines({ operation, records }: Stored): string[] {
  const check = checkOf(operation);
  const runs = records.flatMap(({ event }) => {
    if (event.type === "checked") return `in the worker: ${detailOf(event)}`;
    return event.type === "rechecked" ? `before landing: ${detailOf(event)}` : [];
  });
  return [...(check ? [`${checkWords(check)}: ${oneLine(check.command, 2000)}`] : []), ...runs];
}

export function changeSection(operation: Operation): string[] {
  const { request, end, strayed } = operation;
  const { worktree } = request.resolved;
  const {
    files = [],
    moreFiles,
    commits,
    unrecorded = [],
    branch,
    tree,
    landed,
    discarded,
  } = changesOf(operation) ?? {};
  const unlanded = discarded ? "discarded" : "not landed";
  const lines = [
    worktree && existsSync(worktree.path) && `${branch ?? end?.changes?.head ?? worktree.branch} in ${worktree.path}`,
    tree && `tree ${tree}, ${count(commits ?? 0, "commit")}, ${landed ? "landed" : unlanded}`,
    end?.changes && count(end.changes.commits, "commit"),
    end?.recordingError && `not recorded: ${end.recordingError}`,
    ...(end?.changes?.files ?? []),
    ...files.map(({ status, path }) => `${status.padEnd(8)} ${path}`),
    moreFiles && `and ${moreFiles} more`,
    ...unrecordedNames(unrecorded).map((name) => `not on record: ${name}`),
    ...strayed.map((path) => `changed in the checkout by its shell: ${path}`),
    ...(end?.shared?.alongside.map((id) => `overlapped with ${id}`) ?? []),
  ];
  return lines.flatMap((line) => (line ? oneLine(line, 1000) : []));
}
