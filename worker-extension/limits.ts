import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { afterAwake } from "../src/base/awake.ts";
import type { Assignment } from "./assignment.ts";

/** The limit on turns or cost that the worker is at, in words. */
export function reachedLimit({ config, collector }: Assignment): string | undefined {
  const { turns, costUsd } = config.limits;
  const { evidence } = collector;
  if (turns !== undefined && evidence.turns >= turns) return `${turns} turns`;
  if (costUsd !== undefined && evidence.usage.costUsd + evidence.childUsage.costUsd >= costUsd) return `$${costUsd}`;
  return undefined;
}

/** The timer outlasts a reload. */
let isTiming = false;

export function installTimeLimit(pi: ExtensionAPI, assignment: Assignment): void {
  pi.on("agent_start", () => {
    const { minutes } = assignment.config.limits;
    if (minutes === undefined || isTiming) return;
    isTiming = true;
    afterAwake(minutes * 60_000, () => assignment.dispatch({ type: "time_up", limit: `${minutes} minutes` }));
  });
}
