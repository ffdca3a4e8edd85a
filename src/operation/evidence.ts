import * as v from "valibot";

export const ProcessIdentity = v.object({
  bootId: v.string(),
  pidNamespace: v.string(),
  pid: v.pipe(v.number(), v.integer(), v.minValue(1)),
  startTime: v.string(),
});
export type ProcessIdentity = v.InferOutput<typeof ProcessIdentity>;

/** Where a launcher put a worker. */
export const Placement = v.object({
  launcher: ProcessIdentity,
  worker: ProcessIdentity,
  /** Besides its name, whatever the host needs to find the terminal again. */
  terminal: v.objectWithRest({ host: v.string() }, v.string()),
});
export type Placement = v.InferOutput<typeof Placement>;

export const Digest = v.object({ sha256: v.string(), byteLength: v.number() });
export type Digest = v.InferOutput<typeof Digest>;

export const Usage = v.object({
  input: v.number(),
  output: v.number(),
  cacheRead: v.number(),
  cacheWrite: v.number(),
  costUsd: v.number(),
});
export type Usage = v.InferOutput<typeof Usage>;

const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, costUsd: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    costUsd: a.costUsd + b.costUsd,
  };
}

export function tokensOf(usage: Usage): number {
  return usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
}

/** The most entries in each list of an operation's evidence. */
export const MAX_EVIDENCE_ENTRIES = 100;

export const Evidence = v.object({
  turns: v.number(),
  toolCalls: v.record(v.string(), v.number()),
  /** By the `write` and `edit` tools. What a shell command writes is not seen. */
  filesWritten: v.array(v.string()),
  guards: v.array(v.object({ guard: v.string(), action: v.string() })),
  /** Entries that the lists had no room for. */
  omitted: v.number(),
  usage: Usage,
  /** What the worker's own delegations cost. Their records count it as `usage`. */
  childUsage: Usage,
});
export type Evidence = v.InferOutput<typeof Evidence>;

export const NO_EVIDENCE: Evidence = {
  turns: 0,
  toolCalls: {},
  filesWritten: [],
  guards: [],
  omitted: 0,
  usage: NO_USAGE,
  childUsage: NO_USAGE,
};

/** What a worker is doing now. It is shown and never logged. */
export const Progress = v.object({
  evidence: Evidence,
  activity: v.string(),
  messages: v.array(v.string()),
  /** When it last heard from its model or a tool, on the wall clock. */
  activeAtMs: v.optional(v.number()),
});
export type Progress = v.InferOutput<typeof Progress>;

/** The worker's own claim about one requirement. */
export const Verdict = v.object({
  requirement: v.string(),
  status: v.picklist(["met", "partly_met", "not_met", "unmarked"]),
  evidence: v.string(),
});
export type Verdict = v.InferOutput<typeof Verdict>;

const NamedProcess = v.object({ ...ProcessIdentity.entries, name: v.string() });
export type NamedProcess = v.InferOutput<typeof NamedProcess>;

export const StopEvidence = v.object({
  worker: v.picklist(["gone", "never_launched", "alive", "unsure"]),
  /** As a shell gives it: 128 plus the number for a signal. */
  exitStatus: v.optional(v.number()),
  lastSignal: v.optional(v.picklist(["SIGTERM", "SIGKILL"])),
  descendantsStopped: v.number(),
  /** The first of those, and the daemons that others may be using. Version 1 of the log names neither. */
  stopped: v.optional(v.array(NamedProcess)),
  spared: v.optional(v.array(NamedProcess)),
  leftRunning: v.array(NamedProcess),
  /** Child operations whose own stop could not be confirmed. */
  unconfirmedChildren: v.array(v.string()),
});
export type StopEvidence = v.InferOutput<typeof StopEvidence>;

export const WorktreeChanges = v.object({
  /** The branch that is checked out, or else the commit. */ head: v.string(),
  commits: v.number(),
  isDirty: v.boolean(),
  files: v.array(v.string()),
  moreFiles: v.number(),
});
export type WorktreeChanges = v.InferOutput<typeof WorktreeChanges>;

/** Another operation that ran at the same time in the same checkout, and the files that both wrote. */
export const Overlap = v.object({ operationId: v.string(), paths: v.array(v.string()) });
export type Overlap = v.InferOutput<typeof Overlap>;

/** The digest of the file of tool calls, and what it adds up to. A check is no call of the worker's. */
export const RecordedCalls = v.object({
  ...Digest.entries,
  total: v.number(),
  commands: v.number(),
  /** How the last command ended: its exit status, or `none` if it was refused, timed out or stopped. */
  lastExit: v.optional(v.union([v.number(), v.literal("none")])),
  hasReads: v.boolean(),
});
export type RecordedCalls = v.InferOutput<typeof RecordedCalls>;
