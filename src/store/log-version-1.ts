// Version 1 of the log, as released. Users' logs and signed exports depend on it, so it shares no schema with the
// live code and never changes. Only `upgrade` follows the current events.
import * as v from "valibot";
import type { OperationEvent } from "../operation/events.ts";

const text = v.string();
const texts = v.array(text);
const number = v.number();
const event = <const Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), ...entries });

const Digest = v.object({ sha256: text, byteLength: number });
const Cause = v.object({ reason: text, message: text });
const Model = v.object({ provider: text, id: text });
const Thinking = v.picklist(["off", "minimal", "low", "medium", "high", "xhigh", "max"]);
const Identity = v.object({ bootId: text, pidNamespace: text, pid: number, startTime: text });
const Usage = v.object({ input: number, output: number, cacheRead: number, cacheWrite: number, costUsd: number });
const Workspace = v.picklist(["closed", "open", "none"]);

const Evidence = v.object({
  turns: number,
  toolCalls: v.record(text, number),
  filesWritten: texts,
  guards: v.array(v.object({ guard: text, action: text })),
  omitted: number,
  usage: Usage,
  childUsage: Usage,
});

const Requested = event("requested", {
  id: text,
  thread: text,
  follows: v.optional(text),
  name: v.optional(text),
  caller: v.object({ repository: text, sessionId: text, toolCallId: text }),
  task: Digest,
  requirements: texts,
  requested: v.object({
    profile: v.optional(text),
    model: v.optional(text),
    thinkingLevel: v.optional(Thinking),
    tools: v.optional(texts),
    extensions: v.optional(texts),
    host: v.optional(text),
    cwd: v.optional(text),
  }),
  resolved: v.object({
    model: Model,
    providerFromExtension: v.boolean(),
    thinkingLevel: Thinking,
    tools: v.optional(texts),
    excludedTools: texts,
    extensions: texts,
    herdrIntegration: v.optional(text),
    systemPrompt: v.optional(text),
    host: v.picklist(["herdr", "embedded"]),
    cwd: text,
    trusted: v.boolean(),
    session: v.picklist(["fresh", "fork", "ephemeral"]),
    worktree: v.optional(v.object({ path: text, branch: text, base: text })),
    limits: v.object({ minutes: v.optional(number), turns: v.optional(number), costUsd: v.optional(number) }),
    guards: v.record(text, v.record(text, v.unknown())),
    diligence: v.boolean(),
    maxDepth: number,
    ancestors: texts,
  }),
  queued: v.boolean(),
});

const Identified = event("identified", {
  placement: v.object({
    launcher: Identity,
    worker: Identity,
    terminal: v.variant("host", [
      v.object({ host: v.literal("herdr"), socket: text, workspaceId: text, paneId: text }),
      v.object({ host: v.literal("embedded"), socket: text }),
    ]),
  }),
  session: v.object({ id: text, file: v.optional(text) }),
  observed: v.object({
    model: v.optional(Model),
    providerFromExtension: v.boolean(),
    thinkingLevel: text,
    tools: texts,
    cwd: text,
    trusted: v.boolean(),
    piVersion: text,
  }),
});

const Accepted = event("accepted", {
  acceptanceId: text,
  ...Digest.entries,
  partial: v.optional(Cause),
  verdicts: v.array(
    v.object({ requirement: text, status: v.picklist(["met", "partly_met", "not_met", "unmarked"]), evidence: text }),
  ),
  evidence: Evidence,
});

const Ended = event("ended", {
  state: v.picklist(["completed", "failed", "cancelled", "unknown"]),
  cause: v.optional(Cause),
  stop: v.object({
    worker: v.picklist(["gone", "never_launched", "alive", "unsure"]),
    exitStatus: v.optional(number),
    lastSignal: v.optional(v.picklist(["SIGTERM", "SIGKILL"])),
    descendantsStopped: number,
    leftRunning: v.array(v.object({ ...Identity.entries, name: text })),
    unconfirmedChildren: texts,
  }),
  evidence: v.optional(Evidence),
  changes: v.optional(v.object({ head: text, commits: number, isDirty: v.boolean(), files: texts, moreFiles: number })),
});

export const EventVersion1 = v.variant("type", [
  Requested,
  event("admitted", {}),
  Identified,
  event("started", { report: number }),
  event("blocked", { report: number, cause: v.picklist(["question", "dialog", "paused"]), text }),
  event("resumed", { report: number }),
  event("taken", { report: number, messageId: text }),
  event("delivered", { report: number, messageId: text }),
  event("intervened", {
    report: number,
    action: v.picklist(["typed", "shell", "model", "thinking", "reload"]),
    detail: text,
  }),
  event("sent", { id: text, text, by: text, answersQuestion: v.boolean() }),
  Accepted,
  event("stopping", { toward: v.picklist(["failed", "cancelled"]), cause: Cause, evidence: v.optional(Evidence) }),
  Ended,
  event("cleaned", { workspace: Workspace }),
  event("adopted", { owner: Identity }),
  event("repaired", { torn: Digest }),
  event("continued", { operationId: text }),
  event("closed", { by: text, workspace: Workspace }),
]);

const BUILT_IN_TOOLS = ["read", "write", "edit", "bash", "grep", "find", "ls"];

/** The same facts as a current event. It adds only what was true of every version 1 worker. */
export function upgrade(stored: v.InferOutput<typeof EventVersion1>): OperationEvent {
  if (stored.type !== "requested") return stored;
  const { herdrIntegration, ...resolved } = stored.resolved;
  const listed = resolved.tools ?? BUILT_IN_TOOLS;
  return {
    ...stored,
    resolved: {
      ...resolved,
      offeredTools: listed.filter((name) => !resolved.excludedTools.includes(name)),
      withheldTools: [],
      extensions: [herdrIntegration ?? [], resolved.extensions].flat(),
      namedExtensions: stored.requested.extensions && resolved.extensions,
      piFlags: [],
      extensionFlags: [],
    },
  };
}
