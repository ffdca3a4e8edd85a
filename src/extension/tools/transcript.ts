import * as v from "valibot";
import { find } from "../../api/find.ts";
import { type Found, findEntry, hasSession, searchThreads, type Thread, threadsIn } from "../../api/transcript.ts";
import { oneLine, quote } from "../../base/plain.ts";
import { Refusal } from "../../base/refusal.ts";
import { readOperation } from "../../store/read.ts";
import type { CallerSession } from "../session.ts";
import type { Tool } from "./define.ts";
import { flag, text, upTo } from "./fields.ts";
import type { Reply } from "./reply.ts";

const MAX_NEIGHBOURS = 10;

const Input = v.strictObject({
  operationId: text,
  query: v.optional(v.pipe(v.string(), v.maxLength(1000))),
  entryId: text,
  before: upTo(MAX_NEIGHBOURS),
  after: upTo(MAX_NEIGHBOURS),
  all: flag,
});

export const transcriptTool: Tool<typeof Input> = {
  name: "pions_transcript",
  description: "Find a literal query in workers' sessions, or read around entryId. all: closed ones too.",
  annotations: { readOnlyHint: true },
  input: Input,
  async run({ operationId, query, entryId, before = 1, after = 1, all }, { session, signal }) {
    if ((query === undefined) === (entryId === undefined))
      throw new Refusal("invalid_input", 'Give either "query" or "entryId".');
    const chosen = pickThreads(session, operationId, all || entryId !== undefined);
    const threads = chosen.filter((thread) => hasSession(session.work.store, thread));
    if (operationId && threads.length === 0) {
      return {
        blocks: ["That operation has no session file: it was ephemeral, never began, or the file was removed."],
        details: { entries: 0 },
      };
    }
    if (query !== undefined) {
      const { matches, total } = await searchThreads(session.work.store, threads, query, signal);
      const more = total - matches.length;
      return entriesReply(
        matches,
        total === 0
          ? "No match."
          : `${more > 0 ? `${more} older matches are not shown` : "These are all the matches"}.`,
        more,
      );
    }
    return entriesReply(
      await findEntry(session.work.store, threads, entryId ?? "", before, after),
      "In file order.",
      0,
    );
  },
};

function pickThreads(session: CallerSession, operationId: string | undefined, all: boolean | undefined): Thread[] {
  const wanted = operationId && readOperation(find(session.work, operationId)).operation.request.thread;
  return threadsIn(session.work.store).filter(([{ thread, closed }]) => (wanted ? thread === wanted : all || !closed));
}

function entriesReply(entries: readonly Found[], note: string, more: number): Reply {
  const shown = entries.map(
    ({ operationId, name, entryId, role, time, text }) =>
      `${operationId} ${JSON.stringify(name)} · entry ${oneLine(entryId, 60)} · ${oneLine(role, 30)} · ${oneLine(time, 30)}\n${quote(text)}`,
  );
  return { blocks: [[...shown, note].join("\n")], details: { entries: entries.length, more }, structured: { entries } };
}
