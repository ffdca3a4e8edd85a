import { messageOf } from "../../base/refusal.ts";
import { pause } from "../../base/waiting.ts";
import type { Reaper } from "../../process/reaper.ts";
import { type CheckResult, runCheck, type WatchEvent } from "./check.ts";
import type { WatchLog } from "./log.ts";
import { delaySeconds, expiresAt, type Watch } from "./state.ts";

const CONCURRENT_CHECKS = 2;
const MAX_FAILURES = 5;

/** Lets a few checks run at a time, in the order in which they became due. */
export class Slots {
  readonly #waiting: (() => void)[] = [];
  #free = CONCURRENT_CHECKS;

  async run<T>(work: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}

export interface Rounds {
  /** Stands for the first check, which has run already. */
  readonly firstResult: CheckResult | undefined;
  readonly slots: Slots;
  readonly reaper: Reaper;
  readonly log: WatchLog;
  readonly signal: AbortSignal;
  /** Stores what is new. Once it returns, the cursor may advance. */
  take(events: readonly WatchEvent[], cursor: string | null): void;
  checked(nextSeconds: number): void;
  /** With no `problem`, the failures are over. */
  failing(problem: string | undefined, isFinal: boolean): void;
}

/** Checks one watch, round after round, until the signal aborts. */
export async function keepChecking(watch: Watch, rounds: Rounds): Promise<void> {
  const { slots, log, signal, take, failing } = rounds;
  let { firstResult } = rounds;
  const { id: monitorId, spec } = watch;
  let { cursor } = watch;
  let failures = 0;
  while (!signal.aborted) {
    let startMs = performance.now();
    const result =
      firstResult ??
      (await slots.run(async (): Promise<CheckResult | undefined> => {
        startMs = performance.now();
        if (signal.aborted || Date.now() >= expiresAt(watch)) return undefined;
        return runCheck(spec, { monitorId, cursor }, signal, rounds.reaper).catch(
          (error): CheckResult => ({ state: "error", summary: `It could not be run: ${messageOf(error)}` }),
        );
      }));
    firstResult = undefined;
    if (!result || signal.aborted) return;
    const hadFailed = failures > 0;
    failures = result.state === "ok" ? 0 : failures + 1;
    const nextSeconds = delaySeconds(spec.intervalSeconds, failures);
    rounds.checked(nextSeconds);
    const outcome = result.state === "ok" ? { reported: result.events.length } : { failure: result.summary, failures };
    log.write("check", { durationMs: Math.round(performance.now() - startMs), ...outcome, nextSeconds }, () => ({
      command: [spec.command, ...spec.args],
    }));
    if (result.state === "error") failing(result.summary, failures >= MAX_FAILURES);
    else {
      if (hadFailed) failing(undefined, false);
      cursor = result.cursor ?? cursor;
      take(result.events, cursor);
    }
    await pause(nextSeconds * 1000, signal);
  }
}
