import { rmSync, statSync } from "node:fs";
import { basename } from "node:path";
import { sha256 } from "../base/digest.ts";
import { readIfPresent, readTail, writePrivate } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { asRefusal } from "../base/refusal.ts";
import { modelLabel } from "../operation/configuration.ts";
import { tokensOf } from "../operation/evidence.ts";
import type { Operation, State } from "../operation/state.ts";
import type { OperationFolder, RepositoryStore } from "./layout.ts";
import { labelOf, listIds, readIfRequested, type Stored, timesOf } from "./read.ts";

export interface Summary {
  readonly operationId: string;
  readonly thread: string;
  readonly parent?: string;
  readonly name: string;
  readonly state: State;
  readonly reason?: string;
  /** How many requirements the worker does not claim to have met, if any. */
  readonly unmet?: number;
  readonly closed: boolean;
  readonly model: string;
  readonly requestedAt: number;
  readonly endedAt?: number;
  readonly tokens: number;
  readonly costUsd: number;
  readonly profile?: string;
  /** Where the changed files of its worktree are. */
  readonly work?: "unlanded" | "landed" | "discarded" | "continued";
  /** A short digest of each changed file's name, so that a search by file reads few logs. `*` stands for too many. */
  readonly touched?: string;
  /** How many records its log had, which tells the later of two lines. */
  readonly records: number;
}

const MAX_TOUCHED = 40;

function markOf(path: string): string {
  return sha256(basename(path)).slice(0, 4);
}

/** False only if the operation has no file of this name on record. */
export function mayHaveTouched(path: string): (summary: Summary) => boolean {
  const mark = markOf(path);
  return ({ touched }) => touched !== undefined && (touched === "*" || touched.includes(mark));
}

function touchedBy({ end, evidence, strayed }: Operation): string | undefined {
  const files = [end?.work?.files ?? [], end?.shared?.files ?? []].flat().map(({ path }) => path);
  const marks = new Set([...files, ...(end?.changes?.files ?? []), ...evidence.filesWritten, ...strayed].map(markOf));
  return marks.size > MAX_TOUCHED ? "*" : [...marks].join(" ") || undefined;
}

function workOf({ end, landed, landedWith, isDiscarded, isHandedOn }: Operation): Summary["work"] {
  if (!end?.work?.files.length) return undefined;
  if (landed) return "landed";
  if (isDiscarded) return "discarded";
  return isHandedOn || landedWith ? "continued" : "unlanded";
}

/** The index spares a list from reading every log. Its lines have another version whenever `Summary` changes. */
const INDEX_VERSION = 3;

/** A line that parses is whole, and only Pions writes them. Checking each field would be a third of a long list's time. */
function isIndexLine(json: unknown): json is [typeof INDEX_VERSION, Summary] {
  return Array.isArray(json) && json[0] === INDEX_VERSION;
}

export interface Listing {
  /** Newest first. */
  readonly summaries: readonly Summary[];
  readonly unreadable: readonly { readonly operationId: string; readonly problem: string }[];
}

export function summarize(stored: Stored): Summary {
  const { request, state, end, closed, evidence, acceptance } = stored.operation;
  return {
    operationId: request.id,
    thread: request.thread,
    parent: request.resolved.ancestors.at(-1),
    name: labelOf(stored),
    state,
    reason: end?.cause?.reason,
    unmet: acceptance?.verdicts.filter(({ status }) => status !== "met").length || undefined,
    closed,
    model: modelLabel(request.resolved.model),
    ...timesOf(stored),
    tokens: tokensOf(evidence.usage),
    costUsd: evidence.usage.costUsd,
    profile: request.requested.profile,
    work: workOf(stored.operation),
    touched: touchedBy(stored.operation),
    records: stored.records.length,
  };
}

/** For ended operations only. The line feed goes first, so that a line torn by a crash spoils no other. */
export function indexSummaries(store: RepositoryStore, summaries: readonly Summary[]): void {
  writePrivate(
    store.summaries,
    summaries.map((summary) => `\n${JSON.stringify([INDEX_VERSION, summary])}`).join(""),
    "a",
  );
}

/** The index as last parsed, since a panel lists every second and the file seldom changes. */
let parsed: { version: string; indexed: ReadonlyMap<string, Summary> } | undefined;

function readIndex(store: RepositoryStore): ReadonlyMap<string, Summary> {
  const stats = statSync(store.summaries, { throwIfNoEntry: false });
  const version = `${store.path} ${stats?.size} ${stats?.mtimeMs}`;
  if (parsed?.version === version) return parsed.indexed;
  const indexed = new Map<string, Summary>();
  for (const line of readIfPresent(store.summaries)?.toString().split("\n") ?? []) {
    const json = line && parseJson(line);
    const summary = isIndexLine(json) ? json[1] : undefined;
    // A list that ran during a landing or a close may have added its line last.
    if (summary && summary.records >= (indexed.get(summary.operationId)?.records ?? 0))
      indexed.set(summary.operationId, summary);
  }
  parsed = { version, indexed };
  return indexed;
}

/** Enough for some two hundred operations. */
const RECENT_INDEX_BYTES = 64 * 1024;

/** The operations that ended last, at a cost that does not grow with the store. */
export function lastEnded(store: RepositoryStore): Summary[] {
  const lines = readTail(store.summaries, RECENT_INDEX_BYTES).split("\n").map(parseJson);
  return lines.filter(isIndexLine).map(([, summary]) => summary);
}

/** The index does not know of damage that came later, so the rows that a person is shown are read from their logs. */
export function withoutDamaged(store: RepositoryStore, rows: readonly Summary[]): Listing {
  const ended = rows.filter(({ endedAt }) => endedAt !== undefined);
  const { unreadable } = listFolders(ended.map(({ operationId }) => store.folder(operationId)));
  const summaries = rows.filter((row) => !unreadable.some(({ operationId }) => operationId === row.operationId));
  return { summaries, unreadable };
}

/** Every operation of a repository, or those that a session asked for. What the index lacks is read and added. */
export function listStore(store: RepositoryStore, sessionId?: string): Listing {
  const indexed = readIndex(store);
  const ids = listIds(sessionId === undefined ? store.operations : store.askedBy(sessionId));
  const rest = listFolders(ids.filter((id) => !indexed.has(id)).map((id) => store.folder(id)));
  const ended = rest.summaries.filter(({ endedAt }) => endedAt !== undefined);
  if (ended.length > 0) indexSummaries(store, ended);
  // The index is nearly in order already, which makes sorting it cheap.
  const present = new Set(ids);
  const summaries = [...indexed.values()].filter(({ operationId }) => present.has(operationId)).concat(rest.summaries);
  return { summaries: summaries.sort(newestFirst), unreadable: rest.unreadable };
}

/** Reads each log. One that is damaged hides no other. */
export function listFolders(folders: readonly OperationFolder[]): Listing {
  const summaries: Summary[] = [];
  const unreadable: Listing["unreadable"][number][] = [];
  for (const folder of folders) {
    try {
      const stored = readIfRequested(folder);
      if (stored) summaries.push(summarize(stored));
    } catch (error) {
      unreadable.push({ operationId: folder.id, problem: asRefusal(error).message });
    }
  }
  return { summaries: summaries.sort(newestFirst), unreadable };
}

export function newestFirst(a: Summary, b: Summary): number {
  return b.requestedAt - a.requestedAt || (a.operationId < b.operationId ? -1 : 1);
}

export function foldersAskedBy(store: RepositoryStore, sessionId: string): OperationFolder[] {
  return listIds(store.askedBy(sessionId)).map((id) => store.folder(id));
}

/** What the workers of this operation's thread delegated. */
export function childrenOfThread({ folder, operation }: Stored): Listing {
  return listFolders(operation.worker ? foldersAskedBy(folder.store, operation.worker.session.id) : []);
}

export function childrenOf(stored: Stored): Listing {
  const { summaries, unreadable } = childrenOfThread(stored);
  return { summaries: summaries.filter(({ parent }) => parent === stored.folder.id), unreadable };
}

/** Rewrites the index without the operations that were removed, whose names it still has. */
export function dropFromIndex(store: RepositoryStore): void {
  const { summaries } = listStore(store);
  rmSync(store.summaries, { force: true });
  indexSummaries(
    store,
    summaries.filter(({ endedAt }) => endedAt !== undefined),
  );
}
