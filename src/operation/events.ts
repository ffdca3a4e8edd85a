import * as v from "valibot";
import { CheckRun, Landing, Misfit, RecordedWork, SharedChanges } from "./changes.ts";
import { ObservedConfig, RequestedConfig, ResolvedConfig } from "./configuration.ts";
import {
  Digest,
  Evidence,
  Overlap,
  Placement,
  ProcessIdentity,
  RecordedCalls,
  StopEvidence,
  Verdict,
  WorktreeChanges,
} from "./evidence.ts";

const event = <const Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), ...entries });

/** Why an operation does not complete: a word for programs and a sentence for people. */
export const Cause = v.object({ reason: v.string(), message: v.string() });
export type Cause = v.InferOutput<typeof Cause>;

/** Every reason that Pions gives. A reader takes any word, since a log may be of another release. */
export type Reason =
  | "cancelled"
  | "provider_error"
  | "write_failed"
  | "no_answer"
  | "check_failed"
  | "invalid_answer"
  | "truncated"
  | "looping"
  | "limit"
  | "aborted"
  | "needs_person"
  | "result_too_large"
  | "no_credentials"
  | "invalid_config"
  | "incompatible"
  | "launch_failed"
  | "setup_failed"
  | "start_timeout"
  | "corrupt"
  | "quit"
  | "hung_up"
  | "terminated"
  | "worker_exited"
  | "environment_lost"
  | "worker_vanished"
  | "stop_unconfirmed";

/** How writers make a cause. */
export function causeOf(reason: Reason, message: string): Cause {
  return { reason, message };
}

export const AnswerSchema = v.record(v.string(), v.unknown());
export type AnswerSchema = v.InferOutput<typeof AnswerSchema>;

const Requested = event("requested", {
  id: v.string(),
  /** The id of the first operation in this Pi session. */
  thread: v.string(),
  follows: v.optional(v.string()),
  name: v.optional(v.string()),
  key: v.optional(v.string()),
  caller: v.object({ repository: v.string(), sessionId: v.string(), toolCallId: v.string() }),
  task: Digest,
  requirements: v.array(v.string()),
  /** The command that must exit with 0 before the operation completes. */
  check: v.optional(v.string()),
  /** The JSON Schema that the answer must satisfy. */
  schema: v.optional(AnswerSchema),
  requested: RequestedConfig,
  resolved: ResolvedConfig,
  queued: v.boolean(),
});
export type Requested = v.InferOutput<typeof Requested>;

export const WorkerIntroduction = v.object({
  placement: Placement,
  session: v.object({ id: v.string(), file: v.optional(v.string()) }),
  observed: ObservedConfig,
});
export type WorkerIntroduction = v.InferOutput<typeof WorkerIntroduction>;

/** A dialog that another Pi can show. An editor or a custom component has no such form. */
export const Dialog = v.object({ kind: v.picklist(["select", "confirm", "input"]), options: v.array(v.string()) });
export type Dialog = v.InferOutput<typeof Dialog>;

/** `block` is the number of the report that opened the dialog. An option goes by its index. No value dismisses it. */
export const DialogAnswer = v.object({
  block: v.number(),
  value: v.optional(v.union([v.string(), v.number(), v.boolean()])),
  where: v.picklist(["caller", "nobody"]),
});
export type DialogAnswer = v.InferOutput<typeof DialogAnswer>;

export const Block = v.object({
  cause: v.picklist(["question", "dialog", "paused", "held"]),
  text: v.string(),
  dialog: v.optional(Dialog),
});
export type Block = v.InferOutput<typeof Block>;

/** A worker numbers its reports, so that one sent again after a reconnection is recorded once. */
const numbered = { report: v.number() };

export const Report = v.variant("type", [
  /** The worktree's `setup` has begun, and may take longer than a start is waited for. */
  event("preparing", { ...numbered, command: v.string() }),
  /** The worktree holds the files that the worker is to get. */
  event("prepared", numbered),
  event("started", numbered),
  /** A shell command that named a checkout which is off limits changed these files there. */
  event("strayed", { ...numbered, checkout: v.string(), paths: v.array(v.string()) }),
  event("blocked", { ...numbered, ...Block.entries }),
  event("resumed", numbered),
  event("checked", { ...numbered, ...CheckRun.entries }),
  /** With no `choice`, the dialog was dismissed. What a person wrote into it is never recorded. */
  event("answered", {
    ...numbered,
    question: v.string(),
    choice: v.optional(v.string()),
    where: v.picklist(["worker", "caller", "nobody"]),
  }),
  event("taken", { ...numbered, messageId: v.string() }),
  event("delivered", { ...numbered, messageId: v.string() }),
  event("intervened", {
    ...numbered,
    action: v.picklist(["typed", "answered", "done", "shell", "model", "thinking", "reload"]),
    detail: v.string(),
  }),
]);
export type Report = v.InferOutput<typeof Report>;

/** The sender draws `id`, so that a message sent again after a lost connection is recorded once. */
export const Outgoing = v.object({
  id: v.string(),
  text: v.string(),
  by: v.string(),
  /** The number of the report that asked the question which the sender had seen. */
  answers: v.optional(v.number()),
  /** Whether it stops the tool that is running, as a person may ask for. */
  interrupts: v.optional(v.boolean()),
});
export type Outgoing = v.InferOutput<typeof Outgoing>;

export const Message = v.object({ ...Outgoing.entries, answersQuestion: v.boolean() });
export type Message = v.InferOutput<typeof Message>;

const Accepted = event("accepted", {
  acceptanceId: v.string(),
  ...Digest.entries,
  /** Set when this is only what the worker had so far. The operation then fails with this cause. */
  partial: v.optional(Cause),
  verdicts: v.array(Verdict),
  evidence: Evidence,
});
export type Accepted = v.InferOutput<typeof Accepted>;

export const END_STATES = ["completed", "failed", "cancelled", "unknown"] as const;

const Ended = event("ended", {
  state: v.picklist(END_STATES),
  cause: v.optional(Cause),
  stop: StopEvidence,
  evidence: v.optional(Evidence),
  /** What version 1 of the log has in place of `work`. */
  changes: v.optional(WorktreeChanges),
  work: v.optional(RecordedWork),
  /** Why a worktree's work is not on record. */
  recordingError: v.optional(v.string()),
  /** What a child, or a command that was cut short, changed in a checkout that was off limits. */
  strayed: v.optional(v.array(v.string())),
  shared: v.optional(SharedChanges),
  overlaps: v.optional(v.array(Overlap)),
  calls: v.optional(RecordedCalls),
  /** The worker's session file without its first line, which changes when the repository moves. */
  session: v.optional(Digest),
});
export type Ended = v.InferOutput<typeof Ended>;

export const Workspace = v.picklist(["closed", "open", "none"]);
export type Workspace = v.InferOutput<typeof Workspace>;

export const OperationEvent = v.variant("type", [
  Requested,
  event("admitted", {}),
  event("identified", WorkerIntroduction.entries),
  ...Report.options,
  event("sent", Message.entries),
  event("relayed", { block: v.number(), where: DialogAnswer.entries.where }),
  Accepted,
  event("stopping", { toward: v.picklist(["failed", "cancelled"]), cause: Cause, evidence: v.optional(Evidence) }),
  Ended,
  event("cleaned", { workspace: Workspace }),
  event("adopted", { owner: ProcessIdentity }),
  event("repaired", { torn: Digest }),
  event("continued", { operationId: v.string() }),
  event("closed", { by: v.string(), workspace: Workspace }),
  event("landing", Landing.entries),
  /** Ends a `landing`. `edited` has the files that somebody changed meanwhile, which were left as they were. */
  event("applied", { outcome: v.picklist(["finished", "taken_back"]), edited: v.array(v.string()) }),
  /** The check has run on the work as merged with a checkout. */
  event("rechecked", CheckRun.entries),
  /** Its work has landed as part of an operation that was started from it. With no id, that has been undone. */
  event("carried", { operationId: v.optional(v.string()) }),
  event("misfit", Misfit.entries),
  event("discarded", { by: v.string() }),
]);
export type OperationEvent = v.InferOutput<typeof OperationEvent>;
