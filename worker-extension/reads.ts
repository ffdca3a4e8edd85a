// Records what the worker knows of each file that it has read, so that a stale answer can be told later.
import { basename, join, relative } from "node:path";
import { CLOCK_TICK_MS, changedAtMs, fingerprintOf } from "../src/base/file-state.ts";
import { isolationOf } from "../src/operation/configuration.ts";
import type { Assignment } from "./assignment.ts";

/** Git writes this file once, when it makes the worktree. */
const madeAtMs = (worktree: string): number => changedAtMs(join(worktree, ".git")) ?? 0;

/** For each of the checkout's files, what a worker in a worktree has known it as. */
const known = new Map<string, Set<string | null>>();

export function recordRead(assignment: Assignment, path: string, fingerprint: string | undefined): void {
  const isolation = isolationOf(assignment.config);
  if (!isolation || !path.startsWith(`${isolation.path}/`)) {
    return assignment.recordCall({ type: "saw", path, digests: [fingerprint ?? null] });
  }
  const original = join(isolation.checkout, relative(isolation.path, path));
  const digests = known.get(original) ?? new Set();
  // The worktree's file may differ from the checkout's by a worker's hand, which makes nothing stale.
  const isAsCopied = (changedAtMs(original) ?? 0) < madeAtMs(isolation.path);
  if (digests.size === 0 && isAsCopied) digests.add(fingerprintOf(original) ?? null);
  known.set(original, digests.add(fingerprint ?? null));
  assignment.recordCall({ type: "saw", path: original, digests: [...digests] });
}

/** A change counts as the worker's own if a command that names the file was running. */
export function recordOwnChanges(assignment: Assignment, command: string, fromMs: number): void {
  for (const path of assignment.seenFiles.read) {
    const isOwn = command.includes(basename(path)) && (changedAtMs(path) ?? fromMs) >= fromMs - CLOCK_TICK_MS;
    if (isOwn) recordRead(assignment, path, fingerprintOf(path));
  }
}
