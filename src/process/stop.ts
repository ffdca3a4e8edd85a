import { setTimeout as sleep } from "node:timers/promises";
import type { NamedProcess, ProcessIdentity, StopEvidence } from "../operation/evidence.ts";
import { findDescendants } from "./descendants.ts";
import { probe, signal } from "./identity.ts";
import { processTable } from "./table.ts";

const WORKER_GRACE_MS = 2000;
const DESCENDANT_GRACE_MS = 500;
const MAX_SWEEPS = 8;

/**
 * Polls, since nothing announces the exit of a process that is not our child.
 * Each pause is a twentieth of the wait so far, so a quick exit is seen quickly and a long wait is cheap.
 */
export async function until(
  holds: () => boolean,
  timeoutMs: number,
  leastPauseMs = processTable.pollMs,
): Promise<boolean> {
  const startMs = performance.now();
  while (!holds()) {
    const waitedMs = performance.now() - startMs;
    if (waitedMs >= timeoutMs) return false;
    await sleep(Math.min(100, leastPauseMs + waitedMs / 20));
  }
  return true;
}

export function untilGone(processes: readonly ProcessIdentity[], timeoutMs: number): Promise<boolean> {
  return until(() => processes.every((identity) => probe(identity) !== "alive"), timeoutMs);
}

const LADDER = ["ask", "SIGTERM", "SIGKILL"] as const;
/** With `ask`, the process has been asked to exit by other means, and gets the time to. */
export type Rung = (typeof LADDER)[number];

/** Wakes a process and goes up the ladder from `first` until it is gone. Gives the last signal that was needed. */
export async function stopProcess(identity: ProcessIdentity, first: Rung): Promise<StopEvidence["lastSignal"]> {
  let lastSignal: StopEvidence["lastSignal"];
  signal(identity, "SIGCONT");
  for (const rung of LADDER.slice(LADDER.indexOf(first))) {
    if (probe(identity) !== "alive") break;
    if (rung !== "ask") {
      signal(identity, rung);
      lastSignal = rung;
    }
    await untilGone([identity], WORKER_GRACE_MS);
  }
  return lastSignal;
}

/** Stops what `findDescendants` finds, and looks again, because a process may start others while it is stopped. */
export async function stopDescendants(
  mark: string | undefined,
  known: readonly ProcessIdentity[],
): Promise<{ stopped: number; survivors: NamedProcess[] }> {
  const seen = new Set<number>();
  let found = findDescendants(mark, known);
  for (let sweep = 0; sweep < MAX_SWEEPS && found.length > 0; sweep++) {
    for (const identity of found) {
      seen.add(identity.pid);
      signal(identity, sweep === 0 ? "SIGTERM" : "SIGKILL");
      signal(identity, "SIGCONT");
    }
    await untilGone(found, DESCENDANT_GRACE_MS);
    found = findDescendants(mark, found);
  }
  return { stopped: seen.size - found.length, survivors: found };
}
