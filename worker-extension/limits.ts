import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { causeOf } from "../src/operation/events.ts";
import { WRAP_UP_MS } from "../src/operation/limits.ts";
import { type GuardMessage, withMessage } from "../src/pi/messages.ts";
import type { Assignment } from "./assignment.ts";

const WRAP_UP_TURNS = 2;

type OverLimit = NonNullable<Assignment["overLimit"]>;

function tellToWrapUp(assignment: Assignment, overLimit: OverLimit): GuardMessage {
  overLimit.toldAtTurn = assignment.tally.evidence.turns;
  assignment.tally.guardActed("limits", `told to wrap up at ${overLimit.limit}`);
  const content = `You have reached your limit of ${overLimit.limit}. Stop working now, and answer with what you have and what is left to do.`;
  return { customType: "pions-limit", content, display: true };
}

function reach(assignment: Assignment, limit: string): OverLimit {
  const cause = causeOf("limit", `The worker reached its limit of ${limit}. Ask again for what is left.`);
  assignment.overLimit = { cause, limit };
  setTimeout(() => halt(assignment), WRAP_UP_MS);
  return assignment.overLimit;
}

function halt(assignment: Assignment): void {
  assignment.halt ??= assignment.overLimit?.cause;
  assignment.events.emit("change");
}

/** Tells a worker that has reached a limit to wrap up, then stops it. One that has just answered is left alone. */
export function installLimits(pi: ExtensionAPI, assignment: Assignment, hasOpenWork: () => boolean): void {
  const { minutes, turns, costUsd } = assignment.config.limits;
  if (minutes === undefined && turns === undefined && costUsd === undefined) return;
  let timer: NodeJS.Timeout | undefined;

  const watchClock = (_event: unknown, ctx: ExtensionContext): void => {
    if (minutes === undefined || assignment.begunAtMs === undefined || timer) return;
    const onTime = (): void => {
      if (assignment.overLimit || assignment.phase !== "working") return;
      const overLimit = reach(assignment, `${minutes} minutes`);
      // Nothing goes to the model after a person's Escape.
      if (assignment.block?.cause === "paused") halt(assignment);
      else if (ctx.isIdle()) pi.sendMessage(tellToWrapUp(assignment, overLimit), { triggerTurn: true });
    };
    timer = setTimeout(onTime, assignment.begunAtMs + minutes * 60_000 - performance.now());
  };
  pi.on("session_start", watchClock);
  pi.on("agent_start", watchClock);
  pi.on("session_shutdown", () => clearTimeout(timer));

  pi.on("turn_end", (event) => {
    const { evidence } = assignment.tally;
    const goesOn = event.toolResults.length > 0 || event.continue;
    if (goesOn && !assignment.overLimit) {
      if (turns !== undefined && evidence.turns >= turns) reach(assignment, `${turns} turns`);
      else if (costUsd !== undefined && evidence.usage.costUsd + evidence.childUsage.costUsd >= costUsd)
        reach(assignment, `$${costUsd}`);
    }
    const { overLimit } = assignment;
    if (!overLimit) return undefined;
    if (overLimit.toldAtTurn !== undefined)
      return void (goesOn && evidence.turns - overLimit.toldAtTurn >= WRAP_UP_TURNS && halt(assignment));
    if (goesOn) return withMessage(event, tellToWrapUp(assignment, overLimit));
    // The time ran out while it was writing its answer.
    if (event.message.role === "assistant" && event.message.stopReason === "stop" && !hasOpenWork())
      assignment.overLimit = undefined;
    return undefined;
  });
}
