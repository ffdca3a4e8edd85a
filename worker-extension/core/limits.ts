import { type Cause, causeOf } from "../../src/operation/events.ts";
import type { Decision, Facts, Input } from "./state.ts";
import { act, change } from "./steps.ts";

const WRAP_UP_TURNS = 2;

export function limitCause(limit: string): Cause {
  return causeOf("limit", `The worker reached its limit of ${limit}. Ask again for what is left.`);
}

/** A limit ends a conversation with a person, since the answer that it asks for is the result. */
function reach(decision: Decision, limit: string): Decision {
  return act(change(decision, { overLimit: { limit }, isConversing: false }), { type: "time_wrap_up" });
}

function tellToWrapUp(decision: Decision, limit: string, how: "start_run" | "append", facts: Facts): Decision {
  const told = change(decision, { overLimit: { limit, toldAtTurn: facts.turns }, run: "running" });
  return act(told, { type: how, prompt: { type: "wrap_up", limit } });
}

export function haltAtLimit(decision: Decision): Decision {
  const { overLimit, halt } = decision.state;
  return overLimit && !halt ? change(decision, { halt: limitCause(overLimit.limit) }) : decision;
}

export function onTimeUp(decision: Decision, limit: string, facts: Facts): Decision {
  const { overLimit, phase, isPaused, halt, exit, session } = decision.state;
  if (overLimit || halt || exit || phase !== "working") return decision;
  const reached = reach(decision, limit);
  // Nothing goes to the model after a person's Escape.
  if (isPaused) return haltAtLimit(reached);
  return facts.isIdle && session === "prepared" ? tellToWrapUp(reached, limit, "start_run", facts) : reached;
}

/** Tells a worker that is at a limit to wrap up, and stops it two turns later. One that has just answered is left alone. */
export function checkLimits(decision: Decision, turn: Extract<Input, { type: "turn_ended" }>, facts: Facts): Decision {
  const isNew = turn.goesOn && turn.reached !== undefined && !decision.state.overLimit;
  const next = isNew && turn.reached ? reach(decision, turn.reached) : decision;
  const { overLimit, isPaused } = next.state;
  if (!overLimit) return next;
  if (isPaused) return haltAtLimit(next);
  if (overLimit.toldAtTurn !== undefined) {
    return turn.goesOn && facts.turns - overLimit.toldAtTurn >= WRAP_UP_TURNS ? haltAtLimit(next) : next;
  }
  if (turn.goesOn) return tellToWrapUp(next, overLimit.limit, "append", facts);
  // The time ran out while it was writing its answer.
  return facts.hasAnswer && !facts.willRunAgain ? change(next, { overLimit: undefined }) : next;
}
