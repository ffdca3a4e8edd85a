import * as v from "valibot";
import { find } from "../../api/find.ts";
import { listThreads, pageOf } from "../../api/list.ts";
import { plainJson } from "../../base/plain.ts";
import { asRefusal } from "../../base/refusal.ts";
import { peek, recover, snapshotOf, untilEnded } from "../../client/observe.ts";
import type { Snapshot } from "../../client/owned-here.ts";
import { acceptanceLines } from "../../format/outcome.ts";
import { childrenNote, recordOf, statusAt } from "../../format/record.ts";
import { questionKeys } from "../notices/news.ts";
import type { CallerSession } from "../session.ts";
import type { Tool } from "./define.ts";
import { flag, text } from "./fields.ts";
import { answerReply, type Details, progressLine, type Reply, statusReply } from "./reply.ts";

const END_WAIT_MS = 1000;

const ResultInput = v.strictObject({ operationId: v.string(), cursor: text });

export const resultTool: Tool<typeof ResultInput> = {
  name: "pions_result",
  description: "An operation's answer, in chunks.",
  annotations: { readOnlyHint: true },
  input: ResultInput,
  async run({ operationId, cursor }, { session }) {
    if (!cursor) await recover(session.work.store);
    const found = snapshotOf(find(session.work, operationId));
    // What Pions saw comes with the end, which follows an acceptance in a moment.
    const isEnding = !cursor && found.operation.state === "stopping";
    const snapshot = isEnding ? await untilEnded(found.folder, AbortSignal.timeout(END_WAIT_MS)) : found;
    try {
      return answerReply(snapshot, cursor, ...acceptanceLines(snapshot));
    } catch (error) {
      const { code, message } = asRefusal(error);
      return {
        blocks: [message],
        details: { ...statusAt(snapshot), error: code },
        structured: { message },
        isError: true,
      };
    }
  },
};

const OperationInput = v.strictObject({ operationId: text, all: flag, cursor: text });

export const operationTool: Tool<typeof OperationInput> = {
  name: "pions_operation",
  description: "An operation's record; without id, this session's open threads (all: the repo's).",
  annotations: { readOnlyHint: true },
  input: OperationInput,
  async run({ operationId, all, cursor }, { session }) {
    await recover(session.work.store);
    return operationId ? recordReply(await peek(find(session.work, operationId))) : listReply(session, all, cursor);
  },
};

function recordReply(snapshot: Snapshot): Reply {
  const record = recordOf(snapshot);
  // The model has no use for these, and they would be most of the text.
  const resolved = { ...record.configuration.resolved, guards: undefined, systemPrompt: undefined };
  const brief = { ...record, configuration: { ...record.configuration, resolved } };
  return {
    blocks: [plainJson(brief)],
    details: { ...statusReply(snapshot).details, record: brief, told: questionKeys([snapshot]) },
  };
}

function listReply(session: CallerSession, all: boolean | undefined, cursor: string | undefined): Reply {
  const { summaries, unreadable } = listThreads(session.work.store, all ? undefined : session.caller.sessionId);
  const { page, leftOut, nextCursor } = pageOf(summaries, cursor);
  const damaged = (operationId: string, problem: string): [string, Details] => [
    problem,
    { operationId, error: "corrupt" },
  ];
  const shown: Snapshot[] = [];
  const rows = page.map(({ operationId }): [string, Details] => {
    try {
      const snapshot = session.work.snapshot(session.work.store.folder(operationId));
      shown.push(snapshot);
      const { closed, request } = snapshot.operation;
      const [current, children] = [statusAt(snapshot), childrenNote(snapshot)];
      const notes = [closed && "closed", request.follows && `follows ${request.follows}`, children].filter(Boolean);
      return [
        [progressLine(current), ...notes].join(" · "),
        { ...current, closed, follows: request.follows, children },
      ];
    } catch (error) {
      return damaged(operationId, asRefusal(error).message);
    }
  });
  if (!cursor)
    rows.push(...unreadable.slice(0, page.length + 5).map(({ operationId, problem }) => damaged(operationId, problem)));
  const lines =
    rows.length > 0
      ? rows.map(([line]) => line)
      : [
          all
            ? "There are no operations."
            : "This session has no open threads. With `all`, this lists the repository's.",
        ];
  if (nextCursor) lines.push(`${leftOut} more. Continue with cursor "${nextCursor}".`);
  return {
    blocks: [lines.join("\n")],
    details: { operations: rows.map(([, details]) => details), leftOut, nextCursor, told: questionKeys(shown) },
  };
}
