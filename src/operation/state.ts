import type { CheckRun, Landing, Misfit } from "./changes.ts";
import type {
  Accepted,
  Block,
  Cause,
  Ended,
  Message,
  OperationEvent,
  Report,
  Requested,
  WorkerIntroduction,
  Workspace,
} from "./events.ts";
import { END_STATES } from "./events.ts";
import { type Evidence, NO_EVIDENCE } from "./evidence.ts";

export const STATES = ["queued", "starting", "running", "blocked", "stopping", ...END_STATES] as const;
export type State = (typeof STATES)[number];

/** What a log says about its operation. */
export interface Operation {
  readonly request: Requested;
  readonly state: State;
  /** Present once the start was issued. */
  readonly worker?: WorkerIntroduction;
  readonly preparation?: "running" | "done";
  readonly started: boolean;
  /** The files that its shell commands changed in checkouts that were off limits. */
  readonly strayed: readonly string[];
  readonly block?: Block & { readonly report: number };
  readonly lastReport: number;
  readonly messages: readonly (Message & { readonly stage: "sent" | "taken" | "delivered" })[];
  /** What people did in the worker, in order. */
  readonly interventions: readonly Extract<Report, { type: "intervened" }>["action"][];
  /** The runs of its check in the worker. */
  readonly checks: readonly CheckRun[];
  readonly acceptance?: Accepted;
  /** The end that a stop under way leads to, once it is confirmed. */
  readonly toward?: { readonly state: "completed" | "failed" | "cancelled"; readonly cause?: Cause };
  readonly end?: Ended;
  readonly evidence: Evidence;
  /** Present once the owner has cleaned up. */
  readonly workspace?: Workspace;
  readonly followUp?: string;
  /** Its work was neither landed nor discarded when the follow-up began, so the follow-up's work holds it. */
  readonly isHandedOn?: boolean;
  readonly closed: boolean;
  /** A landing or an undo that has begun and not ended. */
  readonly landing?: Landing;
  /** The landing that put its work in a checkout, unless that was undone. */
  readonly landed?: Landing;
  readonly landedWith?: string;
  readonly misfit?: Misfit;
  readonly isDiscarded: boolean;
}

/** Whether the operation can still take a result, a message or a cancel. */
export function isLive(operation: Operation): boolean {
  return operation.state !== "stopping" && !operation.end;
}

/** The operation after an event, or undefined when the event cannot come at this point. */
export function apply(operation: Operation | undefined, event: OperationEvent): Operation | undefined {
  if (event.type === "requested") return operation ? undefined : begin(event);
  if (!operation) return undefined;
  if ("report" in event && event.report <= operation.lastReport) return undefined;
  const change = changeOf(operation, event);
  if (!change) return undefined;
  return { ...operation, ...change, lastReport: "report" in event ? event.report : operation.lastReport };
}

function begin(request: Requested): Operation {
  return {
    request,
    state: request.queued ? "queued" : "starting",
    started: false,
    lastReport: 0,
    messages: [],
    interventions: [],
    evidence: NO_EVIDENCE,
    closed: false,
    strayed: [],
    checks: [],
    isDiscarded: false,
  };
}

function changeOf(operation: Operation, event: Exclude<OperationEvent, Requested>): Partial<Operation> | false {
  const { state, worker, messages, landing, landed } = operation;
  const hasWork = operation.end?.work !== undefined && !landing;
  const live = isLive(operation);
  const isIssued = live && worker !== undefined;
  const underWay = live && operation.started;
  const ended = operation.end !== undefined;
  switch (event.type) {
    case "admitted":
      return state === "queued" && { state: "starting" };
    case "identified":
      return state === "starting" && !worker && { worker: event };
    case "preparing":
      return isIssued && !operation.started && { preparation: "running" };
    case "prepared":
      return isIssued && !operation.started && { preparation: "done" };
    case "strayed":
      return isIssued && { strayed: [...new Set([...operation.strayed, ...event.paths])] };
    case "started":
      return isIssued && !operation.started && { state: operation.block ? "blocked" : "running", started: true };
    case "blocked":
      // An extension may ask something before the worker has its task.
      return (event.cause === "dialog" ? isIssued : underWay) && { state: "blocked", block: event };
    case "resumed":
      return state === "blocked" && { state: operation.started ? "running" : "starting", block: undefined };
    case "relayed":
      return operation.block?.cause === "dialog" && operation.block.report === event.block && {};
    case "answered":
      return isIssued && {};
    case "intervened":
      return live && { interventions: [...operation.interventions, event.action] };
    case "sent":
      return (
        live && !messages.some(({ id }) => id === event.id) && { messages: [...messages, { ...event, stage: "sent" }] }
      );
    case "taken":
    case "delivered": {
      const index = messages.findIndex(({ id }) => id === event.messageId);
      const message = messages[index];
      if (!live || message?.stage !== (event.type === "taken" ? "sent" : "taken")) return false;
      return { messages: messages.with(index, { ...message, stage: event.type }) };
    }
    case "accepted": {
      const toward = { state: event.partial ? "failed" : "completed", cause: event.partial } as const;
      const isAllowed = event.partial !== undefined || isChecked(operation);
      return (
        underWay &&
        isAllowed && { state: "stopping", block: undefined, acceptance: event, evidence: event.evidence, toward }
      );
    }
    case "stopping": {
      const toward = { state: event.toward, cause: event.cause };
      return live && { state: "stopping", block: undefined, evidence: event.evidence ?? operation.evidence, toward };
    }
    case "ended": {
      const evidence = event.evidence ?? operation.evidence;
      const strayed = [...new Set([...operation.strayed, ...(event.strayed ?? [])])];
      return (
        !ended && isProven(operation, event) && { state: event.state, block: undefined, end: event, evidence, strayed }
      );
    }
    case "cleaned":
      return ended && !operation.workspace && { workspace: event.workspace };
    case "continued": {
      const isHandedOn = !landed && !operation.landedWith && !operation.isDiscarded;
      return ended && !operation.closed && { followUp: event.operationId, isHandedOn };
    }
    case "closed":
      return ended && !operation.closed && { closed: true, workspace: event.workspace };
    case "landing":
      return hasWork && (event.action === "land") !== (landed !== undefined) && { landing: event };
    case "applied":
      if (!landing || event.outcome === "taken_back") return landing !== undefined && { landing: undefined };
      return {
        landing: undefined,
        landed: landing.action === "land" ? landing : undefined,
        misfit: undefined,
        isDiscarded: false,
      };
    case "checked":
      return underWay && { checks: [...operation.checks, event] };
    case "rechecked":
      return hasWork && {};
    case "carried":
      return hasWork && { landedWith: event.operationId };
    case "misfit":
      return hasWork && { misfit: event };
    case "discarded":
      return hasWork && !landed && { isDiscarded: true, misfit: undefined };
    case "adopted":
    case "repaired":
      return {};
  }
}

/** Whether its check, if it has one, passed when it last ran. No log can complete without that (invariant 17). */
export function isChecked({ request, checks }: Operation): boolean {
  return request.check === undefined || checks.at(-1)?.exitCode === 0;
}

/** Invariant 5, held for every log that is written or read. */
function isProven(operation: Operation, { state, cause, stop }: Ended): boolean {
  if (state !== "completed" && !cause) return false;
  if (state === "unknown") return true;
  if (stop.worker === "alive" || stop.worker === "unsure") return false;
  if (state === "completed") return operation.toward?.state === "completed";
  const nothingLeft = stop.leftRunning.length === 0 && stop.unconfirmedChildren.length === 0;
  return nothingLeft && (state === "failed" || operation.toward?.state === "cancelled");
}
