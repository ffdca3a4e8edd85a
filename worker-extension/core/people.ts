import type { Decision, Facts } from "./state.ts";
import { act, change, report } from "./steps.ts";

/** In a dialog, Escape only dismisses it. While Pi is busy it may only have closed a menu, so the pause waits for proof. */
export function onEscape(decision: Decision, facts: Facts): Decision {
  const { phase, waits } = decision.state;
  if (phase !== "working" || waits.at(-1)?.block.cause === "dialog") return decision;
  return change(decision, facts.isIdle ? { isPaused: true } : { hasEscaped: true });
}

export function pauseIfEscaped(decision: Decision): Decision {
  return decision.state.hasEscaped ? change(decision, { hasEscaped: false, isPaused: true }) : decision;
}

/** The text answers the worker's question if it has one, and otherwise goes to the model as Pi would send it. */
export function onTyped(decision: Decision, text: string, facts: Facts): Decision {
  const { phase, waits } = decision.state;
  if (phase !== "working") return decision;
  const detail = `${text.length} character${text.length === 1 ? "" : "s"}`;
  const question = waits.find(({ block }) => block.cause === "question");
  if (question) {
    const answered = change(decision, { waits: waits.filter((wait) => wait !== question) });
    const noted = report(answered, { type: "intervened", action: "answered", detail });
    return act(noted, { type: "end_wait", id: question.id, answer: text });
  }
  const talking = change(decision, {
    isConversing: true,
    hasPersonLeft: false,
    isPaused: false,
    hasEscaped: false,
    run: facts.isIdle ? "expected" : "running",
  });
  return report(talking, { type: "intervened", action: "typed", detail });
}

export function tellToFinish(decision: Decision): Decision {
  return act(change(decision, { isConversing: false, run: "running" }), {
    type: "start_run",
    prompt: { type: "finish" },
  });
}

/** `/done`: the last answer is the result. Without one, the answer that the worker gives next is. */
export function onDone(decision: Decision, facts: Facts): Decision {
  const { phase, halt, exit, isPaused, isConversing } = decision.state;
  if (phase !== "working" || halt || exit || !(isPaused || isConversing)) return decision;
  const released = change(decision, { isConversing: false, isPaused: false, hasEscaped: false });
  const noted = report(released, { type: "intervened", action: "done", detail: "" });
  if (!facts.isIdle) return noted;
  return facts.hasAnswer ? change(noted, { run: "answered" }) : tellToFinish(noted);
}

/** A prompt that became no run by now, as for want of a key, never will. */
export function onPersonLeft(decision: Decision, facts: Facts): Decision {
  const { run } = decision.state;
  return change(decision, { hasPersonLeft: true, run: run === "expected" && facts.isIdle ? "errored" : run });
}
