import { matches } from "../base/digest.ts";
import { readIfPresent } from "../base/files.ts";
import { asRefusal } from "../base/refusal.ts";
import { ownershipOf } from "../store/claims.ts";
import type { OperationFolder } from "../store/layout.ts";
import { decodeLog } from "../store/log-format.ts";

/** What there is to check of an operation, from the store or from an export. */
export interface Files {
  readonly operationId: string;
  readonly log: Buffer;
  readonly task: Buffer | undefined;
  readonly result: Buffer | undefined;
}

export interface Verification {
  readonly operationId: string;
  /** The first thing that is wrong, if anything is. */
  readonly fault?: string;
  readonly state?: string;
  readonly records?: number;
  readonly head?: string;
}

/** Reads the log first, because a result is written before the record that accepts it. */
export function filesOf(folder: OperationFolder): Files {
  let log = readIfPresent(folder.file("log.jsonl")) ?? Buffer.alloc(0);
  // A live owner may be in the middle of an append.
  if (log.at(-1) !== 0x0a && ownershipOf(folder).type === "held") log = log.subarray(0, log.lastIndexOf(0x0a) + 1);
  return {
    operationId: folder.id,
    log,
    task: readIfPresent(folder.file("task")),
    result: readIfPresent(folder.file("result")),
  };
}

/** Checks the chain, the order of events and both digests, and that the chain has the record hashed as `head`. */
export function verify({ operationId, log, task, result }: Files, head?: string): Verification {
  try {
    const { operation, records, torn } = decodeLog(log, operationId);
    const at = (type: string): string =>
      `Record ${records.find(({ event }) => event.type === type)?.seq} of operation ${operationId}`;
    const fault = [
      (!operation || torn.length > 0) &&
        `Record ${records.length + 1} of operation ${operationId} is torn, damaged or missing.`,
      operation &&
        !matches(task, operation.request.task) &&
        `${at("requested")} has the digest of another task than the stored one.`,
      operation?.acceptance &&
        !matches(result, operation.acceptance) &&
        `${at("accepted")} has the digest of another result than the stored one.`,
      head !== undefined &&
        !records.some(({ hash }) => hash === head) &&
        `No record of operation ${operationId} has the hash ${head}: the log was cut short or rewritten.`,
    ].find((found) => typeof found === "string");
    return { operationId, fault, state: operation?.state, records: records.length, head: records.at(-1)?.hash };
  } catch (error) {
    return { operationId, fault: asRefusal(error).message };
  }
}
