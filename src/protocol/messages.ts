import * as v from "valibot";
import { ObservedConfig } from "../operation/configuration.ts";
import {
  AnswerSchema,
  Cause,
  DialogAnswer,
  Message,
  Outgoing,
  Report,
  WorkerIntroduction,
} from "../operation/events.ts";
import { Digest, Evidence, ProcessIdentity, Progress, Verdict } from "../operation/evidence.ts";

import { Fitting } from "../operation/fitting.ts";

const message = <const Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), ...entries });

/** An owner understands the workers of its own version and of every earlier one. */
export const PROTOCOL_VERSION = 2;

/** All that an owner reads of a hello from a later version, whose other fields may have changed. */
const LaterHello = message("hello", { protocol: v.pipe(v.number(), v.gtValue(PROTOCOL_VERSION)) });

const Answer = message("answer", DialogAnswer.entries);

const Hello = message("hello", {
  /** A worker of version 1 gives none. */
  protocol: v.optional(v.number(), 1),
  process: ProcessIdentity,
  session: WorkerIntroduction.entries.session,
  observed: ObservedConfig,
  /** What it takes its own configuration to be. A worker of version 1 gives none, and is never refitted. */
  fitting: v.optional(Fitting),
});
export type Hello = v.InferOutput<typeof Hello>;

/** The frame's payload is the answer. With a `failure`, it is what the worker had so far, and may be empty. */
const Settled = message("settled", { failure: v.optional(Cause), verdicts: v.array(Verdict), evidence: Evidence });
export type Settled = v.InferOutput<typeof Settled>;

const ProgressMessage = message("progress", { progress: Progress });

const FromWorker = v.variant("type", [Hello, message("report", { report: Report }), ProgressMessage, Settled]);
export type FromWorker = v.InferOutput<typeof FromWorker>;

const FromClient = v.variant("type", [
  message("watch", {}),
  message("cancel", { by: v.string() }),
  message("send", { message: Outgoing }),
  Answer,
]);
export type FromClient = v.InferOutput<typeof FromClient>;

export const ToOwner = v.union([LaterHello, v.variant("type", [FromWorker, FromClient])]);
export type ToOwner = v.InferOutput<typeof ToOwner>;

const Start = message("start", {
  task: Digest,
  name: v.optional(v.string()),
  requirements: v.array(v.string()),
  check: v.optional(v.string()),
  schema: v.optional(AnswerSchema),
});
export type Start = v.InferOutput<typeof Start>;

export const ToWorker = v.variant("type", [
  /** The owner has understood the hello. Not sent to a worker of version 1. */
  message("welcome", {}),
  Answer,
  /** The call has not run yet, so there is time to warm up. */
  message("standby", {}),
  message("refit", { fitting: Fitting }),
  Start,
  message("message", { message: Message }),
  message("exit", { acceptanceId: v.optional(v.string()) }),
]);
export type ToWorker = v.InferOutput<typeof ToWorker>;

export const ToClient = v.variant("type", [
  /** The log has grown. */
  message("changed", {}),
  ProgressMessage,
  /** The request is on disk, or needed no record. */
  message("done", {}),
]);
export type ToClient = v.InferOutput<typeof ToClient>;
