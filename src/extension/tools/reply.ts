import { oneLine } from "../../base/plain.ts";
import { asRefusal } from "../../base/refusal.ts";
import type { Snapshot } from "../../client/owned-here.ts";
import { outcomeText } from "../../format/outcome.ts";
import { endHash, figuresOf, type OperationStatus, observedOf, resultOf, statusAt } from "../../format/record.ts";
import { type Chunk, dataOf, readChunk } from "../../store/results.ts";
import { endKey, standKey } from "../notices/news.ts";

export interface Details extends Partial<OperationStatus> {
  readonly error?: string;
  readonly operations?: readonly Details[];
  /** The ledger keys of the news that this reply tells. */
  readonly told?: readonly string[];
  readonly [more: string]: unknown;
}

export interface Reply {
  readonly blocks: readonly string[];
  readonly details: Details;
  /** What a script gets beyond the details. It is not kept in the session, which has it in the blocks. */
  readonly structured?: object;
  readonly isError?: boolean;
}

const string = { type: "string" };
export const OUTPUT_SCHEMA = {
  type: "object",
  properties: {
    operationId: string,
    state: string,
    text: string,
    nextCursor: string,
    error: string,
    message: string,
    result: { type: "object" },
    data: {},
    changes: { type: "object" },
    check: { type: "object" },
    stale: { type: "array", items: string },
    operations: { type: "array", items: { type: "object" } },
  },
};

export function detailsOf(snapshot: Snapshot): Details {
  return { ...statusAt(snapshot), ...observedOf(snapshot), result: resultOf(snapshot), head: endHash(snapshot) };
}

/** Where the operation stands, without its answer. */
export function statusReply(snapshot: Snapshot, ...notes: string[]): Reply {
  return { blocks: [[outcomeText(snapshot), ...notes].join("\n")], details: detailsOf(snapshot) };
}

function chunkNote(snapshot: Snapshot, { offset, byteLength, nextCursor }: Chunk): string[] {
  if (offset === 0 && !nextCursor) return [];
  const span = `Above are bytes ${offset} to ${offset + byteLength} of ${snapshot.operation.acceptance?.byteLength}.`;
  return [nextCursor ? `${span} For more, call pions_result with cursor "${nextCursor}".` : `${span} That is the end.`];
}

/** A chunk of the answer alone in the first block, and what Pions says about it in the second. */
export function answerReply(snapshot: Snapshot, cursor?: string, ...notes: string[]): Reply {
  const chunk = readChunk(snapshot, cursor);
  const { blocks, details } = statusReply(snapshot, ...notes, ...chunkNote(snapshot, chunk));
  const data = cursor === undefined ? dataOf(snapshot) : undefined;
  const { partial, verdicts } = snapshot.operation.acceptance ?? {};
  return {
    blocks: [chunk.text, ...blocks],
    details: {
      ...details,
      // The session keeps the details, and is spared a second copy of a long answer.
      data: chunk.nextCursor ? undefined : data,
      nextCursor: chunk.nextCursor,
      partial: partial && true,
      told: [endKey(snapshot.folder.id)],
    },
    structured: { text: chunk.text, data, claimedVerdicts: verdicts?.length ? verdicts : undefined },
  };
}

/** How an operation ended, with its answer if it has one, or what it is blocked on. */
export function outcomeReply(snapshot: Snapshot): Reply {
  const { acceptance, end, block } = snapshot.operation;
  let reply: Reply;
  let cause = end?.cause;
  try {
    reply = acceptance ? answerReply(snapshot) : statusReply(snapshot);
  } catch (error) {
    const { code, message } = asRefusal(error);
    reply = statusReply(snapshot, message);
    cause = { reason: code, message };
  }
  const key = standKey(snapshot);
  return {
    blocks: reply.blocks,
    details: { ...reply.details, error: cause?.reason, told: key ? [key] : [] },
    structured: {
      ...reply.structured,
      message: cause?.message,
      question: block?.cause === "question" ? block.text : undefined,
    },
    isError: cause !== undefined,
  };
}

export function progressLine(current: OperationStatus): string {
  const activity = current.activity ? [oneLine(current.activity, 120)] : [];
  return [
    `${current.operationId} ${JSON.stringify(current.name)} ${current.state}`,
    ...figuresOf(current),
    ...activity,
  ].join(" · ");
}

export function progressReply(snapshot: Snapshot): Reply {
  const current = statusAt(snapshot);
  return { blocks: [progressLine(current)], details: { ...current } };
}
