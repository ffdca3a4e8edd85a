import * as v from "valibot";
import { count, dollars, duration, tokens } from "../base/figures.ts";
import type { Snapshot } from "../client/owned-here.ts";
import { tokensOf } from "../operation/evidence.ts";
import { STATES } from "../operation/state.ts";
import { labelOf, type Stored, timesOf } from "../store/read.ts";
import { staleFiles } from "../store/stale.ts";
import { childrenOf, summarize } from "../store/summaries.ts";
import type { Changes } from "./changes.ts";
import { changesOf } from "./changes.ts";
import type { CheckStatus } from "./facts.ts";
import { checkOf, factsLine } from "./facts.ts";

/** What a tool row, a card or a line of the panel shows of an operation. */
export const OperationStatus = v.object({
  operationId: v.string(),
  state: v.picklist(STATES),
  name: v.string(),
  model: v.string(),
  requestedAt: v.number(),
  endedAt: v.optional(v.number()),
  /** As of the current. */
  elapsedMs: v.number(),
  turns: v.optional(v.number()),
  tokens: v.number(),
  costUsd: v.number(),
  activity: v.optional(v.string()),
  messages: v.optional(v.array(v.string())),
  unmet: v.optional(v.number()),
  /** What Pions saw, once it has ended. */
  facts: v.optional(v.string()),
  work: v.optional(v.picklist(["unlanded", "landed", "discarded", "continued"])),
  /** In a notice's card, which has no other place for it. */
  answerLine: v.optional(v.string()),
});
export type OperationStatus = v.InferOutput<typeof OperationStatus>;

export function statusAt(snapshot: Snapshot): OperationStatus {
  const { operationId, state, name, model, requestedAt, endedAt, reason, unmet, work } = summarize(snapshot);
  const { block, end } = snapshot.operation;
  const live = end ? undefined : snapshot.progress;
  const { turns, usage } = live?.evidence ?? snapshot.operation.evidence;
  const activity = block
    ? `${block.cause}: ${block.text}`
    : (live?.activity ?? (reason === state ? undefined : reason));
  const figures = {
    elapsedMs: (endedAt ?? Date.now()) - requestedAt,
    turns,
    tokens: tokensOf(usage),
    costUsd: usage.costUsd,
  };
  return {
    operationId,
    state,
    name,
    model,
    requestedAt,
    endedAt,
    ...figures,
    activity,
    messages: live?.messages,
    unmet,
    facts: end && (end.calls || end.work) ? factsLine(snapshot.operation) : undefined,
    work,
  };
}

export function figuresOf({ elapsedMs, turns, tokens: used, costUsd, unmet }: OperationStatus): string[] {
  const warning = unmet ? [`${count(unmet, "requirement")} unmet`] : [];
  return [...warning, duration(elapsedMs), ...(turns ? [count(turns, "turn")] : []), tokens(used), dollars(costUsd)];
}

/** The hash of the record that ended the operation. A caller who keeps it can later show that no tail was cut off. */
export function endHash({ records }: Stored): string | undefined {
  return records.findLast(({ event }) => event.type === "ended")?.hash;
}

export function resultOf({
  operation: { acceptance },
}: Stored): { acceptanceId: string; sha256: string; byteLength: number } | undefined {
  return (
    acceptance && {
      acceptanceId: acceptance.acceptanceId,
      sha256: acceptance.sha256,
      byteLength: acceptance.byteLength,
    }
  );
}

/** What Pions saw of the worker's files and its check, for a reply's details and for the record. */
export function observedOf(stored: Stored): { changes?: Changes; check?: CheckStatus; stale?: string[] } {
  const stale = staleFiles(stored);
  return {
    changes: changesOf(stored.operation),
    check: checkOf(stored.operation),
    stale: stale.length > 0 ? stale : undefined,
  };
}

/** The direct children in a few words, or undefined when there are none. */
export function childrenNote(stored: Stored): string | undefined {
  const { summaries, unreadable } = childrenOf(stored);
  const states = [...new Set(summaries.map(({ state }) => state))];
  const parts = states.map((state) => `${summaries.filter((child) => child.state === state).length} ${state}`);
  if (unreadable.length > 0) parts.push(`${unreadable.length} that cannot be read`);
  return parts.length > 0 ? `children: ${parts.join(", ")}` : undefined;
}

/** The whole record, as data. It says nothing of the result but its digest. */
export function recordOf(snapshot: Snapshot) {
  const { request, state, worker, started, block, acceptance, end, workspace, followUp, closed, ...rest } =
    snapshot.operation;
  const { requestedAt, endedAt } = timesOf(snapshot);
  const children = childrenOf(snapshot);
  const observed = observedOf(snapshot);
  return {
    operationId: request.id,
    formatVersion: snapshot.records[0]?.version,
    name: labelOf(snapshot),
    state,
    reason: end?.cause?.reason,
    message: end?.cause?.message,
    blocked: block && { cause: block.cause, text: block.text },
    closed,
    requestedAt: new Date(requestedAt).toISOString(),
    endedAt: endedAt === undefined ? undefined : new Date(endedAt).toISOString(),
    caller: request.caller,
    task: request.task,
    key: request.key,
    requirements: request.requirements,
    schema: request.schema,
    thread: { id: request.thread, follows: request.follows, followUp },
    parent: request.resolved.ancestors.at(-1),
    children: children.summaries.map((child) => ({ operationId: child.operationId, state: child.state })),
    unreadableChildren: children.unreadable.map(({ operationId }) => operationId),
    host: request.resolved.host,
    configuration: { requested: request.requested, resolved: request.resolved, observed: worker?.observed },
    worker: worker && { process: worker.placement.worker, sessionId: worker.session.id },
    start: { issued: worker !== undefined, received: started },
    messages: rest.messages.map(({ by, stage }) => ({ by, stage })),
    interventions: rest.interventions.length,
    result: resultOf(snapshot),
    partial: acceptance?.partial !== undefined,
    claimedVerdicts: acceptance?.verdicts,
    stop: end?.stop,
    evidence: (end ? undefined : snapshot.progress?.evidence) ?? rest.evidence,
    ...observed,
    changes: observed.changes ?? end?.changes,
    calls: end?.calls,
    session: end?.session,
    workspace,
    head: snapshot.records.at(-1)?.hash,
  };
}
