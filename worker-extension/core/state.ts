import type { Block, Cause, DialogAnswer, Message, Report } from "../../src/operation/events.ts";
import type { Start } from "../../src/protocol/messages.ts";

type Unnumbered<Kind> = Kind extends unknown ? Omit<Kind, "report"> : never;
export type NewReport = Unnumbered<Report>;

/** A question or a dialog that some code in the worker is waiting on. */
export interface Wait {
  readonly id: number;
  readonly block: Block;
}

/** A worker's operation, as far as the worker knows it. */
export interface WorkerState {
  /** The task goes to Pi at most once, in the step from `waiting` to `beginning`. */
  readonly phase: "waiting" | "beginning" | "working" | "settled";
  readonly start?: Start;
  /** `open` from the moment when every extension has started, and `prepared` once Pi has the task's own tools. */
  readonly session: "closed" | "open" | "prepared";
  /** How Pi's last run ended. `expected` means that a person's prompt is on its way to becoming one. */
  readonly run: "expected" | "running" | "answered" | "errored" | "aborted";

  /** Messages that the worker has taken, and so must put to the model before it may settle. */
  readonly inbox: readonly Message[];
  readonly takenIds: readonly string[];
  /** Oldest first. */
  readonly waits: readonly Wait[];

  /** A person has pressed Escape, and it is not known yet whether that stopped anything. */
  readonly hasEscaped: boolean;
  readonly isPaused: boolean;
  /** A person has typed to the worker, so what it says is to them and is not its result (invariant 16). */
  readonly isConversing: boolean;
  readonly hasPersonLeft: boolean;
  readonly isHeld: boolean;

  /** Set while the worker wraps up after reaching a limit. */
  readonly overLimit?: { readonly limit: string; readonly toldAtTurn?: number };
  /** Why the worker is to stop short of an answer. */
  readonly halt?: Cause;
  readonly exit?: "asked" | "begun";

  readonly reports: number;
  /** The block that the owner was last told of, with the number of that report. */
  readonly reported?: { readonly block: Block; readonly number: number };
}

export const NEW_WORKER: WorkerState = {
  phase: "waiting",
  session: "closed",
  run: "running",
  inbox: [],
  takenIds: [],
  waits: [],
  hasEscaped: false,
  isPaused: false,
  isConversing: false,
  hasPersonLeft: false,
  isHeld: false,
  reports: 0,
};

/** What is true of Pi at the moment of a decision. */
export interface Facts {
  readonly isIdle: boolean;
  /** A guard is between two runs, or a child is unfinished. Either will start another run. */
  readonly willRunAgain: boolean;
  /** The model's last message is a whole answer, which needs no check and no data first. */
  readonly hasAnswer: boolean;
  readonly turns: number;
}

export type Input =
  | { readonly type: "session_opened" | "session_closed" }
  | { readonly type: "start"; readonly start: Start }
  | { readonly type: "message"; readonly message: Message }
  | ({ readonly type: "answer" } & DialogAnswer)
  | { readonly type: "dismiss" }
  /** Pi has taken the task up. */
  | { readonly type: "task_taken" }
  | { readonly type: "run_started" }
  /** The model has given a message in full, so an earlier Escape stopped nothing. */
  | { readonly type: "model_replied" }
  /** `goesOn` means that Pi will ask the model again. `reached` names a limit that the worker is at. */
  | { readonly type: "turn_ended"; readonly isClean: boolean; readonly goesOn: boolean; readonly reached?: string }
  | { readonly type: "run_ended"; readonly how: "answered" | "errored" | "aborted" }
  /** Something that Pi was doing has been aborted, by whoever. */
  | { readonly type: "interrupted" }
  | { readonly type: "escape" | "key" | "person_left" | "done" }
  | { readonly type: "typed"; readonly text: string }
  | { readonly type: "wait_opened"; readonly wait: Wait }
  | { readonly type: "wait_closed"; readonly id: number }
  | { readonly type: "note"; readonly report: NewReport }
  | { readonly type: "time_up"; readonly limit: string }
  | { readonly type: "wrap_up_over" }
  /** `halt` stops the run first. `fail` is for when there is none to stop. */
  | { readonly type: "halt" | "fail"; readonly cause: Cause }
  /** Only the facts have changed. */
  | { readonly type: "look" };

/** Something to say to the model. */
export type Prompt =
  | { readonly type: "messages"; readonly texts: readonly string[] }
  | { readonly type: "wrap_up"; readonly limit: string }
  | { readonly type: "finish" };

export type Effect =
  | { readonly type: "report"; readonly report: Report }
  /** With `keepsText` the outcome is worked out from the model's messages, and otherwise it is the bare `cause`. */
  | { readonly type: "settle"; readonly cause?: Cause; readonly keepsText: boolean }
  | { readonly type: "end_wait"; readonly id: number; readonly answer: string | DialogAnswer }
  | { readonly type: "prepare" | "give_task"; readonly start: Start }
  /** `start_run` is for an idle Pi. `append` is for the hook at the end of a turn to return. */
  | { readonly type: "start_run" | "append"; readonly prompt: Prompt }
  | { readonly type: "abort" | "exit" | "time_wrap_up" };

export interface Decision {
  readonly state: WorkerState;
  readonly effects: readonly Effect[];
}

const PAUSED: Block = { cause: "paused", text: "A person interrupted the worker." };
const HELD: Block = { cause: "held", text: "A person is talking to the worker." };

/** The one reason for being blocked that the owner is told: the newest wait, or else the person. */
export function blockOf(state: WorkerState): Block | undefined {
  const wait = state.waits.at(-1);
  if (wait) return wait.block;
  if (state.isPaused) return PAUSED;
  return state.isHeld ? HELD : undefined;
}

/** Whether a guard may ask the model for more. */
export function mayContinue(state: WorkerState): boolean {
  return !state.halt && !state.overLimit && !state.isPaused && !state.hasEscaped;
}
