import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { withMessage } from "../src/guards/messages.ts";
import { WRAP_UP_MS } from "../src/operation/limits.ts";
import type { Assignment } from "./assignment.ts";

const WRAP_UP_TURNS = 2;

const wrapUp = (limit: string) => ({
  customType: "pions-limit",
  content: `You have reached your limit of ${limit}. Stop working now, and answer with what you have and what is left to do.`,
  display: true,
});

function reach(assignment: Assignment, limit: string): void {
  const cause = {
    reason: "limit",
    message: `The worker reached its limit of ${limit}. Send a follow-up to have it go on.`,
  };
  assignment.overLimit = { cause, atTurn: assignment.tally.evidence.turns };
  assignment.tally.guardActed("limits", `told to wrap up at ${limit}`);
  setTimeout(() => halt(assignment), WRAP_UP_MS);
}

function halt(assignment: Assignment): void {
  assignment.halt ??= assignment.overLimit?.cause;
  assignment.events.emit("change");
}

/** Tells a worker that has reached a limit to wrap up, then stops it. One that has just answered is left alone. */
export function installLimits(pi: ExtensionAPI, assignment: Assignment): void {
  const { minutes, turns, costUsd } = assignment.config.limits;
  if (minutes === undefined && turns === undefined && costUsd === undefined) return;
  let timer: NodeJS.Timeout | undefined;

  const watchClock = (): void => {
    if (minutes === undefined || assignment.begunAtMs === undefined || timer) return;
    const onTime = (): void => {
      if (assignment.overLimit || assignment.phase !== "working") return;
      reach(assignment, `${minutes} minutes`);
      // Nothing goes to the model after a person's Escape.
      if (assignment.block?.cause === "paused") halt(assignment);
      else pi.sendMessage(wrapUp(`${minutes} minutes`), { triggerTurn: true });
    };
    timer = setTimeout(onTime, assignment.begunAtMs + minutes * 60_000 - performance.now());
  };
  pi.on("session_start", watchClock);
  pi.on("agent_start", watchClock);
  pi.on("session_shutdown", () => clearTimeout(timer));

  pi.on("turn_end", (event) => {
    const { evidence } = assignment.tally;
    if (event.toolResults.length === 0 && !event.continue) return undefined;
    if (assignment.overLimit)
      return void (evidence.turns - assignment.overLimit.atTurn >= WRAP_UP_TURNS && halt(assignment));
    const overTurns = turns !== undefined && evidence.turns >= turns && `${turns} turns`;
    const limit =
      overTurns ||
      (costUsd !== undefined && evidence.usage.costUsd + evidence.childUsage.costUsd >= costUsd && `$${costUsd}`);
    if (!limit) return undefined;
    reach(assignment, limit);
    return withMessage(event, wrapUp(limit));
  });
}
