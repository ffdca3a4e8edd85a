import * as v from "valibot";
import { ObservedConfig } from "../operation/configuration.ts";
import { Cause, Message, Outgoing, Report, WorkerIntroduction } from "../operation/events.ts";
import { Digest, Evidence, ProcessIdentity, Progress, Verdict } from "../operation/evidence.ts";

const message = <const Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), ...entries });

const Hello = message("hello", {
  process: ProcessIdentity,
  session: WorkerIntroduction.entries.session,
  observed: ObservedConfig,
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
]);
export type FromClient = v.InferOutput<typeof FromClient>;

export const ToOwner = v.variant("type", [FromWorker, FromClient]);
export type ToOwner = v.InferOutput<typeof ToOwner>;

const Start = message("start", { task: Digest, name: v.optional(v.string()), requirements: v.array(v.string()) });
export type Start = v.InferOutput<typeof Start>;

export const ToWorker = v.variant("type", [
  /** The call has not run yet, so there is time to warm up. */
  message("standby", {}),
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
