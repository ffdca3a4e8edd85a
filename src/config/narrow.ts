import type { Limits, ResolvedConfig } from "../operation/configuration.ts";

const least = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);

function tighter(a: Limits, b: Limits): Limits {
  return { minutes: least(a.minutes, b.minutes), turns: least(a.turns, b.turns), costUsd: least(a.costUsd, b.costUsd) };
}

type Bounds = Pick<ResolvedConfig, "limits" | "maxDepth">;

/** The limits and the depth that a worker with `own` may give its child. */
export function narrow(child: Bounds, own: Bounds): Bounds {
  return { limits: tighter(child.limits, own.limits), maxDepth: Math.min(child.maxDepth, own.maxDepth) };
}

export function hasLimitsWithin(other: Limits, own: Limits): boolean {
  return JSON.stringify(tighter(other, own)) === JSON.stringify(tighter(other, other));
}
