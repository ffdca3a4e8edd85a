// What Pions itself saw of a worker (invariant 17).
import { count } from "../base/figures.ts";
import { hasPassed } from "../operation/changes.ts";
import type { Operation } from "../operation/state.ts";
import { changesOf } from "./changes.ts";

export interface CheckStatus {
  readonly command: string;
  readonly passed: boolean;
  readonly exitCode?: number;
  readonly runs: number;
  readonly tree?: string;
  /** Files changed after its last run, or the worker went on. */
  readonly isOutdated?: boolean;
}

export function checkOf({ request, checks, end, acceptance }: Operation): CheckStatus | undefined {
  if (request.check === undefined) return undefined;
  const last = checks.at(-1);
  const passed = last !== undefined && hasPassed(last);
  const isCurrent = end?.work ? end.work.tree === last?.tree : acceptance !== undefined && !acceptance.partial;
  const isOutdated = (passed && !isCurrent) || undefined;
  return {
    command: request.check,
    passed,
    exitCode: last?.exitCode,
    runs: checks.length,
    tree: last?.tree,
    isOutdated,
  };
}

export function checkWords({ passed, runs, isOutdated }: CheckStatus): string {
  if (isOutdated) return "check passed on earlier files";
  if (runs === 0) return "check not run";
  if (passed) return runs === 1 ? "check passed" : `check passed at run ${runs}`;
  return runs === 1 ? "check failed" : `check failed ${runs} times`;
}

function callWords({ end, evidence }: Operation): string {
  const calls = end?.calls;
  // Version 1 of the log counted calls, and kept no exit status.
  const total = calls?.total ?? Object.values(evidence.toolCalls).reduce((sum, amount) => sum + amount, 0);
  if (total === 0) return "no tool calls";
  if (!calls?.commands) return count(total, "tool call");
  return `${count(calls.commands, "command")}, last ${calls.lastExit === "none" ? "did not finish" : `exit ${calls.lastExit}`}`;
}

/** One short line for an ended operation, such as `3 commands, last exit 1 · 2 files changed · check passed`. */
export function factsLine(operation: Operation): string {
  const { files = [], moreFiles = 0, commits = 0 } = changesOf(operation) ?? {};
  const check = checkOf(operation);
  const parts = [
    callWords(operation),
    files.length > 0 && `${count(files.length + moreFiles, "file")} changed`,
    commits > 0 && count(commits, "commit"),
    check && checkWords(check),
  ];
  return parts.filter(Boolean).join(" · ");
}
