import { causeOf, type DialogAnswer, type Message } from "../../src/operation/events.ts";
import { checkLimits, haltAtLimit, limitCause, onTimeUp } from "./limits.ts";
import { onDone, onEscape, onPersonLeft, onTyped, pauseIfEscaped, tellToFinish } from "./people.ts";
import { blockOf, type Decision, type Facts, type Input, type WorkerState } from "./state.ts";
import { act, change, deliver, deliverInbox, report, settle } from "./steps.ts";

const ABORTED = causeOf(
  "aborted",
  'An extension in the worker aborted its run. Its transcript may say why, and "skipExtensions" in your own pions.json can leave it out.',
);

/** Takes the input in, does what is due after it, and tells the owner if that has blocked or freed the worker. */
export function decide(state: WorkerState, input: Input, facts: Facts): Decision {
  const taken = take({ state: { ...state, isHeld: false }, effects: [] }, input, facts);
  return reportBlock(proceed(taken, facts));
}

function take(decision: Decision, input: Input, facts: Facts): Decision {
  const { state } = decision;
  switch (input.type) {
    case "session_opened":
      return change(decision, { session: "open" });
    case "session_closed":
      return change(decision, { session: "closed" });
    case "start":
      return change(decision, { start: state.start ?? input.start });
    case "message":
      return onMessage(decision, input.message);
    case "answer":
      return onDialogAnswer(decision, input);
    case "dismiss":
      return change(decision, { exit: state.exit ?? "asked" });
    case "task_taken":
      return state.phase === "beginning"
        ? report(change(decision, { phase: "working" }), { type: "started" })
        : decision;
    case "run_started":
      return change(decision, { run: "running" });
    case "model_replied":
      return change(decision, { hasEscaped: false });
    case "turn_ended":
      return onTurnEnded(decision, input, facts);
    case "run_ended":
      return change(pauseIfEscaped(decision), { run: input.how });
    case "interrupted":
      return pauseIfEscaped(decision);
    case "escape":
      return onEscape(decision, facts);
    case "key":
      return change(decision, { hasPersonLeft: false });
    case "person_left":
      return onPersonLeft(decision, facts);
    case "typed":
      return onTyped(decision, input.text, facts);
    case "done":
      return onDone(decision, facts);
    case "wait_opened":
      return change(decision, { waits: [...state.waits, input.wait] });
    case "wait_closed":
      return change(decision, { waits: state.waits.filter(({ id }) => id !== input.id) });
    case "note":
      return report(decision, input.report);
    case "time_up":
      return onTimeUp(decision, input.limit, facts);
    case "wrap_up_over":
      return haltAtLimit(decision);
    case "halt":
      return change(decision, { halt: state.halt ?? input.cause });
    case "fail":
      return settle(decision, state.halt ?? input.cause, false);
    case "look":
      return decision;
  }
}

function onMessage(decision: Decision, message: Message): Decision {
  const { start, phase, halt, overLimit, exit, takenIds, inbox, waits, reported } = decision.state;
  // A worker that is about to stop leaves a message to become a follow-up.
  const isEnding = phase === "settled" || halt !== undefined || overLimit !== undefined || exit !== undefined;
  if (!start || isEnding || takenIds.includes(message.id)) return decision;
  const received = change(decision, {
    takenIds: [...takenIds, message.id],
    inbox: [...inbox, message],
    isPaused: false,
  });
  const taken = report(received, { type: "taken", messageId: message.id });

  const question = waits.find(({ block }) => block.cause === "question" && block === reported?.block);
  if (!question || !message.answersQuestion || message.answers !== reported?.number) return taken;
  const answered = change(deliver(taken, [message]), { waits: waits.filter((wait) => wait !== question) });
  return act(answered, { type: "end_wait", id: question.id, answer: message.text });
}

function onDialogAnswer(decision: Decision, answer: DialogAnswer): Decision {
  const { waits, reported } = decision.state;
  const dialog = waits.find(({ block }) => block.cause === "dialog" && block === reported?.block);
  return dialog && answer.block === reported?.number
    ? act(decision, { type: "end_wait", id: dialog.id, answer })
    : decision;
}

/** A message that is added at the end of a turn cannot be dropped by Escape, as one in Pi's queue can. */
function onTurnEnded(decision: Decision, turn: Extract<Input, { type: "turn_ended" }>, facts: Facts): Decision {
  const { inbox, halt, isPaused, phase, exit } = decision.state;
  if (phase !== "working" || halt || exit || !turn.isClean) return decision;
  if (inbox.length === 0 || isPaused) return checkLimits(decision, turn, facts);
  return checkLimits(deliverInbox(decision, "append"), { ...turn, goesOn: true }, facts);
}

function proceed(decision: Decision, facts: Facts): Decision {
  const { start, session, phase, exit } = decision.state;
  if (session === "closed" || exit === "begun") return decision;
  if (exit) return act(change(decision, { exit: "begun" }), { type: "exit" });
  if (!start || phase === "settled") return decision;
  if (session === "open")
    return proceed(act(change(decision, { session: "prepared" }), { type: "prepare", start }), facts);
  if (phase === "waiting") return act(change(decision, { phase: "beginning" }), { type: "give_task", start });
  if (phase === "beginning") return decision;
  return facts.isIdle ? proceedAtRest(decision, facts) : proceedInRun(decision);
}

function proceedInRun(decision: Decision): Decision {
  const { halt, waits, isPaused, inbox } = decision.state;
  // An abort does not end a run that is waiting on a dialog.
  if (halt && waits.some(({ block }) => block.cause === "dialog")) return settle(decision, halt, true);
  const mustStop = halt !== undefined || isPaused || inbox.some(({ interrupts }) => interrupts);
  return mustStop ? act(decision, { type: "abort" }) : decision;
}

function proceedAtRest(decision: Decision, facts: Facts): Decision {
  const { run, halt, isPaused, inbox, overLimit, isConversing, hasPersonLeft } = decision.state;
  if (run === "running" || run === "expected") return decision;
  if (halt) return settle(decision, halt, true);
  if (isPaused) return decision;
  if (inbox.length > 0) return deliverInbox(change(decision, { run: "running" }), "start_run");
  if (overLimit) return settle(decision, limitCause(overLimit.limit), true);
  if (facts.willRunAgain) return decision;
  if (isConversing) return hasPersonLeft ? tellToFinish(decision) : change(decision, { isHeld: true });
  return run === "aborted" ? settle(decision, ABORTED, false) : settle(decision, undefined, true);
}

function reportBlock(decision: Decision): Decision {
  const { start, phase, reported } = decision.state;
  const block = blockOf(decision.state);
  if (!start || phase === "settled" || block === reported?.block) return decision;
  const told = report(decision, block ? { type: "blocked", ...block } : { type: "resumed" });
  return change(told, { reported: block && { block, number: told.state.reports } });
}
