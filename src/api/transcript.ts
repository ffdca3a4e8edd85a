import { existsSync } from "node:fs";
import { clip, oneLine, plain } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { type Entry, entryOf, lineBlocks } from "../pi/session-entries.ts";
import type { RepositoryStore } from "../store/layout.ts";
import type { Summary } from "../store/summaries.ts";
import { listStore } from "../store/summaries.ts";

const MAX_MATCHES = 20;
const EXCERPT_CHARS = 500;
const ENTRY_CHARS = 4000;

export interface Found extends Entry {
  readonly operationId: string;
  readonly name: string;
}

/** The operations of one Pi session, newest first. */
export type Thread = readonly [Summary, ...Summary[]];

function literal(text: string, flags: string): RegExp {
  return new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), flags);
}

function attribute(entry: Entry, thread: Thread): Found {
  const time = Date.parse(entry.time);
  const { operationId, name } = thread.find(({ requestedAt }) => requestedAt <= time) ?? thread.at(-1) ?? thread[0];
  return { operationId, name, ...entry };
}

export function hasSession(store: RepositoryStore, thread: Thread): boolean {
  return existsSync(store.session(thread[0].thread));
}

/** The newest matches, and how many there are in all. Only lines whose raw text has the query's longest word are parsed. */
export async function searchThreads(
  store: RepositoryStore,
  threads: readonly Thread[],
  query: string,
  signal?: AbortSignal,
): Promise<{ matches: Found[]; total: number }> {
  const inText = literal(query, "iu");
  // A tool call is shown with other punctuation than it is stored with, but with the same words.
  const [word = JSON.stringify(query).slice(1, -1)] =
    query.match(/[\p{L}\p{N}]+/gu)?.sort((a, b) => b.length - a.length) ?? [];
  const inJson = literal(word, "giu");
  let matches: Found[] = [];
  let total = 0;
  for (const thread of threads.filter((candidate) => hasSession(store, candidate))) {
    for await (const block of lineBlocks(store.session(thread[0].thread), signal)) {
      const hits: { entry: Entry; index: number }[] = [];
      for (let raw = inJson.exec(block); raw; raw = inJson.exec(block)) {
        inJson.lastIndex = block.indexOf("\n", raw.index);
        const entry = entryOf(block.slice(block.lastIndexOf("\n", raw.index) + 1, inJson.lastIndex));
        const index = entry?.text.search(inText) ?? -1;
        if (entry && index >= 0) hits.push({ entry, index });
      }
      total += hits.length;
      const newest = hits
        .slice(-MAX_MATCHES)
        .reverse()
        .map(({ entry, index }) => attribute({ ...entry, text: excerpt(entry.text, index) }, thread));
      matches = [...newest, ...matches].sort((a, b) => b.time.localeCompare(a.time)).slice(0, MAX_MATCHES);
    }
  }
  return { matches, total };
}

function excerpt(text: string, index: number): string {
  const lead = plain(text.slice(Math.max(0, index - 100), index))
    .slice(-100)
    .replace(/^[\udc00-\udfff]/, "");
  return clip(`${index > 100 ? "…" : ""}${lead}${plain(text.slice(index, index + EXCERPT_CHARS))}`, EXCERPT_CHARS);
}

/** An entry with its neighbours in file order, or nothing when the session has no such entry. */
async function readAround(
  store: RepositoryStore,
  thread: Thread,
  entryId: string,
  before: number,
  after: number,
): Promise<Found[]> {
  let window: Entry[] = [];
  let wanted: number | undefined;
  for await (const block of lineBlocks(store.session(thread[0].thread))) {
    for (const entry of block.split("\n").flatMap((line) => (line && entryOf(line)) || [])) {
      if (wanted === undefined) window = window.slice(Math.max(0, window.length - before));
      if (wanted === undefined && entry.entryId === entryId) wanted = window.length + 1 + after;
      if (window.length !== wanted) window.push(entry);
    }
    if (window.length === wanted) break;
  }
  const shown = wanted === undefined ? [] : window;
  return shown.map((entry) =>
    attribute({ ...entry, text: clip(plain(clip(entry.text, ENTRY_CHARS)), ENTRY_CHARS) }, thread),
  );
}

/** The repository's threads, by the one that was last asked for. */
export function threadsIn(store: RepositoryStore): Thread[] {
  const threads = new Map<string, Thread>();
  for (const summary of listStore(store).summaries) {
    const newer = threads.get(summary.thread);
    threads.set(summary.thread, newer ? [...newer, summary] : [summary]);
  }
  return [...threads.values()];
}

/** An entry and its neighbours, from the first of these threads that has it. */
export async function findEntry(
  store: RepositoryStore,
  threads: readonly Thread[],
  entryId: string,
  before: number,
  after: number,
): Promise<Found[]> {
  for (const thread of threads) {
    const entries = await readAround(store, thread, entryId, before, after);
    if (entries.length > 0) return entries;
  }
  throw new Refusal("not_found", `There is no entry "${oneLine(entryId, 60)}". A search gives entry ids.`);
}
