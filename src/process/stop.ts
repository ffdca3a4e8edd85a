import { setTimeout as sleep } from "node:timers/promises";
import type { NamedProcess, ProcessIdentity, StopEvidence } from "../operation/evidence.ts";
import type { FirstStep } from "../operation/stop-policy.ts";
import { surveyDescendants } from "./descendants.ts";
import { isSameProcess, lifeSignOf, probe, signal } from "./identity.ts";
import { processTable } from "./table.ts";

const WORKER_GRACE_MS = 2000;
const DESCENDANT_GRACE_MS = 3000;
const EXIT_PAUSE_MS = 1;
const KILL_WAIT_MS = 500;
const MAX_GENTLE_SWEEPS = 3;
const MAX_SWEEPS = 10;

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

/** Waits until none of the processes is provably alive, or until `isMoot`. False if the time ran out. */
export async function untilGone(
  processes: readonly ProcessIdentity[],
  timeoutMs: number,
  isMoot: () => boolean = () => false,
): Promise<boolean> {
  const lifeSigns = processes.map(lifeSignOf);
  const isOver = (): boolean => isMoot() || lifeSigns.every((seemsAlive) => !seemsAlive());
  if (await until(isOver, timeoutMs, EXIT_PAUSE_MS)) return true;
  return processes.every((identity) => probe(identity) !== "alive");
}

const LADDER: readonly FirstStep[] = ["ask", "SIGTERM", "SIGKILL"];

/** Wakes a process and goes up the ladder from `first` until it is gone. Gives the last signal that was needed. */
export async function stopProcess(identity: ProcessIdentity, first: FirstStep): Promise<StopEvidence["lastSignal"]> {
  let lastSignal: StopEvidence["lastSignal"];
  signal(identity, "SIGCONT");
  for (const rung of LADDER.slice(LADDER.indexOf(first))) {
    if (rung !== "ask") {
      const isSent = signal(identity, rung);
      if (!isSent) break;
      lastSignal = rung;
    }
    if (await untilGone([identity], WORKER_GRACE_MS)) break;
  }
  return lastSignal;
}

export interface DescendantsStop {
  readonly stopped: NamedProcess[];
  /** What should have stopped and has not. */
  readonly survivors: NamedProcess[];
  /** Daemons that others may be using. They were not signalled, and are no survivors. */
  readonly spared: NamedProcess[];
}

/**
 * Stops what `findDescendants` finds, and looks again, because a process may start others while it is stopped.
 * All of them together get `graceMs` between SIGTERM and SIGKILL.
 */
export async function stopDescendants(
  mark: string | undefined,
  known: readonly ProcessIdentity[],
  graceMs = DESCENDANT_GRACE_MS,
): Promise<DescendantsStop> {
  const signalled = new Map<string, NamedProcess>();
  let survey = await surveyDescendants(mark, known);
  const graceEndMs = performance.now() + graceMs;
  for (let sweep = 0; sweep < MAX_SWEEPS && survey.own.length > 0; sweep++) {
    const graceLeftMs = graceEndMs - performance.now();
    const isGentle = sweep < MAX_GENTLE_SWEEPS && graceLeftMs > 0;
    for (const identity of survey.own) {
      signalled.set(`${identity.pid} ${identity.startTime}`, identity);
      signal(identity, isGentle ? "SIGTERM" : "SIGKILL");
      signal(identity, "SIGCONT");
    }
    await untilGone(survey.own, isGentle ? graceLeftMs : KILL_WAIT_MS);
    // A process whose parent has just been stopped must not pass for a daemon that detached.
    survey = await surveyDescendants(mark, known, survey.own);
  }
  const { own: survivors, spared } = survey;
  const stopped = [...signalled.values()].filter((one) => !survivors.some((left) => isSameProcess(one, left)));
  return { stopped, survivors, spared };
}
