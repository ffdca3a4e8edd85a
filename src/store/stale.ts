import { join, relative } from "node:path";
import { CLOCK_TICK_MS, changedAtMs, fingerprintOf } from "../base/file-state.ts";
import { findCheckout } from "../git/locate.ts";
import { readCallLines } from "./calls.ts";
import { type Stored, timesOf } from "./read.ts";

/** The files that the worker read with its tools and that have changed since, other than by its own hand. */
export function staleFiles(stored: Stored): string[] {
  const { request, end, landed } = stored.operation;
  if (!end?.calls?.hasReads) return [];
  const { cwd, worktreeStart } = request.resolved;
  const top = worktreeStart?.checkout ?? findCheckout(cwd) ?? cwd;
  const known = new Map(
    readCallLines(stored)?.flatMap((line) => (line.type === "saw" ? [[line.path, line.digests]] : [])),
  );
  if (landed) for (const { path } of end.work?.files ?? []) known.delete(join(top, path));

  // A worktree's snapshot is taken shortly before the request, so only in the shared folder does the time tell.
  const sinceMs = worktreeStart ? 0 : timesOf(stored).requestedAt - CLOCK_TICK_MS;
  const mayHaveChanged = (path: string): boolean => (changedAtMs(path) ?? sinceMs) >= sinceMs;
  return [...known]
    .filter(([path, digests]) => mayHaveChanged(path) && !digests.includes(fingerprintOf(path) ?? null))
    .map(([path]) => (path.startsWith(`${top}/`) ? relative(top, path) : path));
}
