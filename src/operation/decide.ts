import { conclude, type Stopped } from "./conclude.ts";
import { findMismatch } from "./configuration.ts";
import type {
  Accepted,
  Cause,
  DialogAnswer,
  OperationEvent,
  Outgoing,
  Report,
  WorkerIntroduction,
  Workspace,
} from "./events.ts";
import { causeOf } from "./events.ts";
import type { Evidence, ProcessIdentity } from "./evidence.ts";
import { type Fitting, isSameFitting } from "./fitting.ts";
import { apply, isChecked, isLive, type Operation } from "./state.ts";

/** Something that happened to an operation. */
export type Input =
  | { readonly type: "admit" }
  | { readonly type: "hello"; readonly worker: WorkerIntroduction; readonly fitting?: Fitting }
  | { readonly type: "report"; readonly report: Report }
  | { readonly type: "result"; readonly offer: Accepted }
  | { readonly type: "send"; readonly message: Outgoing }
  | ({ readonly type: "answer" } & DialogAnswer)
  | { readonly type: "cancel"; readonly by: string }
  | { readonly type: "fail"; readonly cause: Cause; readonly evidence?: Evidence }
  /** The worker is not connected, and no longer provably alive. */
  | { readonly type: "lost" }
  /** No launcher has turned up, or none can be started. */
  | { readonly type: "unlaunched"; readonly problem?: string }
  | { readonly type: "deadline"; readonly of: "start" | "limit" }
  | ({ readonly type: "stopped" } & Stopped)
  | { readonly type: "cleaned"; readonly workspace: Workspace }
  | { readonly type: "adopt"; readonly owner: ProcessIdentity; readonly hasEnvironment: boolean };

/** Every effect may be asked for again, and must then do no more than it did. */
export type Effect =
  | "launch"
  /** Wait for a worker that an earlier owner launched. */
  | "expect"
  /** Have a worker that booted with another profile take on the one on record, and say hello again. */
  | "refit"
  /** Tell the worker to begin, and hand it the messages that it has not taken. */
  | "instruct"
  /** Give the worker the answer to its dialog. */
  | "relay"
  /** Give the start its full time again, after a dialog or a setup held it up. */
  | "await_start"
  /** Tell the worker to exit. After an acceptance, this is its acknowledgement. */
  | "dismiss"
  | "stop"
  | "clean"
  | "release";

/** What the owner does next. `record` is on disk before any effect runs. */
export interface Decision {
  readonly record: readonly OperationEvent[];
  readonly effects: readonly Effect[];
}

const NOTHING: Decision = { record: [], effects: [] };
const STOP: readonly Effect[] = ["dismiss", "stop"];

export const START_TIMEOUT_MS = 60_000;
const DEADLINE_CAUSES = {
  start: causeOf("start_timeout", `The worker had not begun after ${START_TIMEOUT_MS / 1000} s.`),
  limit: causeOf("limit", "The worker ran past its time limit and did not respond."),
};
const ENVIRONMENT_LOST = causeOf(
  "environment_lost",
  "The Pi that queued this operation died or ran an older Pions, so its environment is lost. The task never began; ask for it again.",
);

export const UNCHECKED = causeOf("check_failed", "The worker ended before its check had passed on its last changes.");

export function decide(operation: Operation, input: Input): Decision {
  const attempt = (event: OperationEvent, ...effects: Effect[]): Decision =>
    apply(operation, event) ? { record: [event], effects } : NOTHING;

  switch (input.type) {
    case "admit":
      return attempt({ type: "admitted" }, "launch");
    case "hello":
      return onHello(operation, input.worker, input.fitting);
    case "report":
      return endsHoldUp(operation, input.report) ? attempt(input.report, "await_start") : attempt(input.report);
    case "answer":
      return onAnswer(operation, input);
    case "result":
      // A worker that reconnects offers its result again; the first acceptance, or an earlier cancel, stands.
      return isLive(operation)
        ? attempt(heldToCheck(operation, input.offer), ...STOP)
        : { record: [], effects: ["dismiss"] };
    case "send": {
      const answersQuestion = isAnswer(operation, input.message);
      const event = { type: "sent", ...input.message, answersQuestion } as const;
      return operation.worker ? attempt(event, "instruct") : attempt(event);
    }
    case "cancel": {
      const cause = causeOf("cancelled", `Cancelled by ${input.by}.`);
      return attempt({ type: "stopping", toward: "cancelled", cause }, ...STOP);
    }
    case "fail":
      return attempt({ type: "stopping", toward: "failed", cause: input.cause, evidence: input.evidence }, ...STOP);
    case "lost":
      return operation.end ? NOTHING : { record: [], effects: ["stop"] };
    case "unlaunched": {
      if (operation.worker) return decide(operation, { type: "lost" });
      const message = `The worker could not be launched: ${input.problem ?? "its launcher never came up"}. Run \`pions doctor\`.`;
      return decide(operation, { type: "fail", cause: causeOf("launch_failed", message) });
    }
    case "deadline":
      if (input.of === "start" && (operation.started || operation.block || operation.preparation === "running"))
        return NOTHING;
      return decide(operation, { type: "fail", cause: DEADLINE_CAUSES[input.of] });
    case "stopped":
      return attempt(conclude(operation, input), "clean");
    case "cleaned":
      return attempt({ type: "cleaned", workspace: input.workspace }, "release");
    case "adopt":
      return onAdopt(operation, input.owner, input.hasEnvironment);
  }
}

/** The log decides whether the check has passed, whatever the worker says. */
function heldToCheck(operation: Operation, offer: Accepted): Accepted {
  return offer.partial || isChecked(operation) ? offer : { ...offer, partial: UNCHECKED };
}

function endsHoldUp({ started }: Operation, { type }: Report): boolean {
  return !started && (type === "resumed" || type === "prepared");
}

function onHello(operation: Operation, worker: WorkerIntroduction, fitting: Fitting | undefined): Decision {
  if (!isLive(operation)) return { record: [], effects: ["dismiss"] };
  if (operation.state === "queued") return NOTHING;
  if (operation.worker) return { record: [], effects: ["instruct"] };
  if (fitting && !isSameFitting(fitting, operation.request.resolved)) return { record: [], effects: ["refit"] };
  const message = findMismatch(operation.request.resolved, worker.observed);
  if (message) return decide(operation, { type: "fail", cause: causeOf("invalid_config", message) });
  return { record: [{ type: "identified", ...worker }], effects: ["instruct"] };
}

/** An answer belongs to the question that its sender saw, and a question takes one. Anything else is a steer. */
function isAnswer({ block, messages }: Operation, { answers }: Outgoing): boolean {
  const isAnswered = messages.some((earlier) => earlier.answersQuestion && earlier.answers === answers);
  return block?.cause === "question" && block.report === answers && !isAnswered;
}

function onAnswer(operation: Operation, { block: number, where }: DialogAnswer): Decision {
  const { block } = operation;
  if (block?.cause !== "dialog" || block.report !== number) return NOTHING;
  if (block.dialog) return { record: [{ type: "relayed", block: number, where }], effects: ["relay"] };
  if (where !== "nobody") return NOTHING;
  const message = `An extension in the worker waited for a person, and its caller has none: ${block.text}`;
  return decide(operation, { type: "fail", cause: causeOf("needs_person", message) });
}

function onAdopt(operation: Operation, owner: ProcessIdentity, hasEnvironment: boolean): Decision {
  if (operation.workspace) return { record: [], effects: ["release"] };
  if (operation.end) return { record: [], effects: ["clean"] };
  const adopted = { type: "adopted", owner } as const;
  if (operation.state === "stopping") return { record: [adopted], effects: STOP };
  if (operation.state !== "queued") return { record: [adopted], effects: ["expect"] };
  if (hasEnvironment) return { record: [adopted], effects: [] };
  return { record: [adopted, { type: "stopping", toward: "failed", cause: ENVIRONMENT_LOST }], effects: STOP };
}
