import type { GuardSettings } from "../config/guard-settings.ts";

export type StopCause = "length" | "premature" | "compaction" | "transient";

/** How a run ended. Escape never gets this far. */
export interface Stop {
  readonly type: "answer" | "empty" | "length" | "transient" | "overflow" | "permanent";
  readonly outputTokens: number;
  readonly contextPercent: number;
  readonly compactedSince: boolean;
}

/** What the guard has done since the last real progress. */
export interface Streak {
  readonly continuations: Readonly<Partial<Record<StopCause, number>>>;
  readonly compactions: number;
  readonly lastCompactionMs: number;
}

export const FRESH_STREAK: Streak = { continuations: {}, compactions: 0, lastCompactionMs: Number.NEGATIVE_INFINITY };

export type Step =
  | { readonly type: "rest"; readonly warning?: string }
  | { readonly type: "continue"; readonly cause: StopCause; readonly streak: Streak }
  | { readonly type: "compact"; readonly streak: Streak };

type Settings = GuardSettings["continuation"];

export function nextStep(streak: Streak, stop: Stop, nowMs: number, settings: Settings): Step {
  if (stop.type === "answer" || stop.type === "permanent") return { type: "rest" };
  // An outage is bounded by time, and not by a count.
  if (stop.type === "transient") return { type: "continue", cause: "transient", streak };
  if (stop.compactedSince && stop.type !== "length") return tryContinue(streak, "compaction", settings);
  if (stop.type === "overflow") return { type: "compact", streak };
  const isStarved =
    stop.outputTokens <= settings.starvedOutputTokens && stop.contextPercent >= settings.starvedContextPercent;
  if (stop.type !== "length" || !isStarved || stop.compactedSince) {
    return tryContinue(streak, stop.type === "empty" ? "premature" : stop.type, settings);
  }
  const isTooSoon = nowMs - streak.lastCompactionMs < settings.compactionGapSeconds * 1000;
  if (streak.compactions >= settings.maxCompactions || isTooSoon) {
    return { type: "rest", warning: "the context leaves no room for output, and compacting has not helped" };
  }
  return { type: "compact", streak: { ...streak, compactions: streak.compactions + 1, lastCompactionMs: nowMs } };
}

export function tryContinue(streak: Streak, cause: StopCause, { maxInARow }: Settings): Step {
  const done = streak.continuations[cause] ?? 0;
  if (done >= maxInARow) return { type: "rest", warning: `gave up after ${done} continuations in a row (${cause})` };
  return {
    type: "continue",
    cause,
    streak: { ...streak, continuations: { ...streak.continuations, [cause]: done + 1 } },
  };
}
