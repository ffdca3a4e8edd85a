import * as v from "valibot";
import { checkNotAbove, find } from "../../api/find.ts";
import { startsSettled } from "../../api/start.ts";
import { wait } from "../../api/wait.ts";
import type { Snapshot } from "../../client/owned-here.ts";
import { statusAt } from "../../format/record.ts";
import { CHUNK_BYTES } from "../../operation/limits.ts";
import { openWork, standKey } from "../notices/news.ts";
import type { Tool } from "./define.ts";
import { upTo } from "./fields.ts";
import { outcomeReply, progressLine, type Reply } from "./reply.ts";

const DEFAULT_TIMEOUT_MS = 60_000;
const MAX_TIMEOUT_MS = 300_000;
const MAX_SHOWN = 20;

const Input = v.strictObject({
  operationIds: v.optional(v.pipe(v.array(v.string()), v.maxLength(1000))),
  timeoutMs: upTo(MAX_TIMEOUT_MS),
});

export const waitTool: Tool<typeof Input> = {
  name: "pions_wait",
  description: "Wait for the first of these (default: this session's) to end or block. Returns answers.",
  annotations: { readOnlyHint: true },
  input: Input,
  async run({ operationIds = [], timeoutMs = DEFAULT_TIMEOUT_MS }, call) {
    const { session } = call;
    await startsSettled(session.work);
    const given = operationIds
      .filter((id) => id.trim())
      .map((id) => checkNotAbove(session.work, find(session.work, id)));
    const told = new Set([...session.ledger.read(), ...session.ledger.replied]);
    const isTold = (snapshot: Snapshot): boolean => told.has(standKey(snapshot) ?? "");
    const open = openWork(session).filter((snapshot) => snapshot.operation.state !== "unknown" || !isTold(snapshot));
    const folders =
      given.length > 0
        ? [...new Map(given.map((folder) => [folder.id, folder])).values()]
        : open.map(({ folder }) => folder);
    if (folders.length === 0)
      return { blocks: ["There is nothing to wait for."], details: { outcome: "nothing_to_wait_for", operations: [] } };

    // The model may have heard that one worker is blocked and now wait for the rest, so that block does not end the wait.
    const hasOthers = given.length === 0 && open.some((snapshot) => !isTold(snapshot));
    const needsCaller = (snapshot: Snapshot): boolean =>
      standKey(snapshot) !== undefined && !(hasOthers && isTold(snapshot));
    const snapshots = await wait(folders, {
      isEnough: needsCaller,
      onProgress: (latest) => call.update(stillGoing("waiting", "Waiting.", latest)),
      timeoutMs,
      signal: call.signal,
    });
    if (call.signal?.aborted)
      return stillGoing("interrupted", "The wait was interrupted. The work goes on.", snapshots);
    if (!snapshots.some(needsCaller))
      return stillGoing("timed_out", `Nothing ended in ${timeoutMs} ms. The work goes on.`, snapshots);
    const due = snapshots.filter(needsCaller);
    const rank = (snapshot: Snapshot): number => 2 * Number(isTold(snapshot)) + Number(!snapshot.operation.acceptance);
    return settled(
      due.sort((a, b) => rank(a) - rank(b)),
      snapshots.length - due.length,
    );
  },
};

function stillGoing(outcome: string, heading: string, snapshots: readonly Snapshot[]): Reply {
  const operations = snapshots.slice(0, MAX_SHOWN).map(statusAt);
  const lines = operations.flatMap((current) => [
    progressLine(current),
    ...(current.messages ?? []).map((message) => `> ${message}`),
  ]);
  const leftOut = snapshots.length - operations.length;
  if (leftOut > 0) lines.push(`And ${leftOut} more.`);
  return {
    blocks: [[heading, ...lines].join("\n")],
    details: { outcome, operations: operations.map((current) => ({ ...current })), leftOut },
  };
}

/** As many answers as one call may put in the context. The others stay untold, for the next wait or a notice. */
function settled(due: readonly Snapshot[], unfinished: number): Reply {
  const replies: Reply[] = [];
  const deferred: string[] = [];
  let roomBytes = CHUNK_BYTES;
  for (const snapshot of due) {
    const { acceptance, end } = snapshot.operation;
    const bytes = Math.min(CHUNK_BYTES, acceptance?.byteLength ?? end?.cause?.message.length ?? 0);
    if (bytes > roomBytes || replies.length === MAX_SHOWN) deferred.push(snapshot.folder.id);
    else {
      replies.push(outcomeReply(snapshot));
      roomBytes -= bytes;
    }
  }
  const notes = [
    deferred.length > 0 && `Also ended, with no room here (use pions_result or wait again): ${deferred.join(", ")}.`,
    unfinished > 0 && `${unfinished} more still unfinished.`,
  ].filter((note) => note !== false);
  const [first] = replies;
  const operations = replies.map(({ details: { told: _, ...details } }) => details);
  return {
    blocks: [...replies.flatMap(({ blocks }) => blocks), ...(notes.length > 0 ? [notes.join("\n")] : [])],
    details: {
      ...operations[0],
      outcome: "settled",
      operations,
      unfinished,
      deferred,
      told: replies.flatMap(({ details }) => details.told ?? []),
    },
    structured: {
      ...first?.structured,
      operations: replies.map(({ structured }, index) => ({ ...operations[index], ...structured })),
    },
  };
}
