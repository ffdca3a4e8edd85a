import { type Found, findEntry, hasSession, searchThreads, type Thread, threadsIn } from "../api/transcript.ts";
import { shortId } from "../base/ids.ts";
import { oneLine, quote } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { findRepository } from "../git/locate.ts";
import { type Entry, entryOf, lineBlocks } from "../pi/session-entries.ts";
import { RepositoryStore } from "../store/layout.ts";
import { readOperation } from "../store/read.ts";
import { locate } from "./find.ts";
import { type Options, print } from "./output.ts";

interface TranscriptOptions extends Options {
  readonly query?: string;
  readonly entry?: string;
  readonly before: string;
  readonly after: string;
  readonly all?: boolean;
}

interface Sessions {
  readonly store: RepositoryStore;
  readonly threads: readonly Thread[];
}

function withSessions(store: RepositoryStore): Thread[] {
  return threadsIn(store).filter((thread) => hasSession(store, thread));
}

function sessionOf(id: string): Sessions {
  const { folder, operation } = readOperation(locate(id));
  const threads = withSessions(folder.store).filter(([latest]) => latest.thread === operation.request.thread);
  if (threads.length > 0) return { store: folder.store, threads };
  const why = "it was ephemeral, never began, or the file was removed";
  throw new Refusal("not_found", `Operation ${folder.id} has no session file: ${why}.`);
}

function sessionsHere(withClosed: boolean): Sessions {
  const store = RepositoryStore.of(findRepository(process.cwd()));
  return { store, threads: withSessions(store).filter(([latest]) => withClosed || !latest.closed) };
}

function wholeNumber(option: string, given: string): number {
  if (/^\d+$/.test(given)) return Number(given);
  throw new Refusal("invalid_input", `${option} takes a whole number, not "${oneLine(given, 40)}".`);
}

async function readWhole({ store, threads }: Sessions): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const [{ thread }] of threads) {
    for await (const block of lineBlocks(store.session(thread))) {
      entries.push(...block.split("\n").flatMap((line) => entryOf(line) ?? []));
    }
  }
  return entries;
}

function readEntry({ store, threads }: Sessions, entryId: string, options: TranscriptOptions): Promise<Found[]> {
  const before = wholeNumber("--before", options.before);
  const after = wholeNumber("--after", options.after);
  return findEntry(store, threads, entryId, before, after);
}

function entryText(entry: Entry | Found): string {
  const operation = "operationId" in entry ? [`${shortId(entry.operationId)} ${JSON.stringify(entry.name)}`] : [];
  const heading = [...operation, `entry ${entry.entryId}`, entry.role, entry.time].join(" · ");
  return `${oneLine(heading, 250)}\n${quote(entry.text)}`;
}

function printEntries(options: Options, entries: readonly (Entry | Found)[], more = 0): void {
  const note = more > 0 ? [`${more} older matches are not shown.`] : [];
  print(
    options,
    () => ({ entries, more }),
    () => (entries.length > 0 ? [...entries.map(entryText), ...note] : ["No entries."]),
  );
}

export async function transcript(id: string | undefined, options: TranscriptOptions): Promise<void> {
  const { query, entry, all = false } = options;
  if (query !== undefined && entry !== undefined)
    throw new Refusal("invalid_input", "Give --query or --entry, not both.");
  if (query === "") throw new Refusal("invalid_input", "--query is empty. Give the text to search for.");
  if ((id ?? query ?? entry) === undefined) throw new Refusal("invalid_input", "Give an id, --query or --entry.");
  const sessions = id === undefined ? sessionsHere(all || entry !== undefined) : sessionOf(id);
  if (entry !== undefined) return printEntries(options, await readEntry(sessions, entry, options));
  if (query === undefined) return printEntries(options, await readWhole(sessions));
  const { matches, total } = await searchThreads(sessions.store, sessions.threads, query);
  printEntries(options, matches, total - matches.length);
}
