// The small steps that decisions are made of. Each takes a decision so far and gives the next.
import type { Cause, Message } from "../../src/operation/events.ts";
import type { Decision, Effect, NewReport, WorkerState } from "./state.ts";

export function change(decision: Decision, changes: Partial<WorkerState>): Decision {
  return { ...decision, state: { ...decision.state, ...changes } };
}

export function act(decision: Decision, effect: Effect): Decision {
  return { ...decision, effects: [...decision.effects, effect] };
}

/** There is nothing to report to before the start, and nothing more to say after the answer. */
export function report(decision: Decision, given: NewReport): Decision {
  const { start, phase, reports } = decision.state;
  if (!start || phase === "settled") return decision;
  const number = reports + 1;
  return act(change(decision, { reports: number }), { type: "report", report: { ...given, report: number } });
}

export function settle(decision: Decision, cause: Cause | undefined, keepsText: boolean): Decision {
  const { phase, exit } = decision.state;
  if (phase === "settled" || exit) return decision;
  return act(change(decision, { phase: "settled", isHeld: false }), { type: "settle", cause, keepsText });
}

/** Takes these out of the inbox, for the model to get at once. */
export function deliver(decision: Decision, messages: readonly Message[]): Decision {
  let next = change(decision, { inbox: decision.state.inbox.filter((message) => !messages.includes(message)) });
  for (const { id } of messages) next = report(next, { type: "delivered", messageId: id });
  return next;
}

export function deliverInbox(decision: Decision, how: "start_run" | "append"): Decision {
  const { inbox } = decision.state;
  return act(deliver(decision, inbox), {
    type: how,
    prompt: { type: "messages", texts: inbox.map(({ text }) => text) },
  });
}
