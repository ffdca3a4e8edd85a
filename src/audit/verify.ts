import { matches } from "../base/digest.ts";
import { readIfPresent } from "../base/files.ts";
import { asRefusal } from "../base/refusal.ts";
import type { Digest } from "../operation/evidence.ts";
import { sessionDigest } from "../pi/session-file.ts";
import { ownershipOf } from "../store/claims.ts";
import type { OperationFolder } from "../store/layout.ts";
import { decodeLog } from "../store/log-format.ts";

/** What there is to check of an operation, from the store or from an export. */
export interface Files {
  readonly operationId: string;
  readonly log: Buffer;
  readonly task: Buffer | undefined;
  readonly result: Buffer | undefined;
  readonly diff?: Buffer;
  readonly calls?: Buffer;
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
    diff: readIfPresent(folder.file("diff")),
    calls: readIfPresent(folder.file("calls")),
  };
}

/** Checks the chain, the order of events and every file's digest, and that the chain has the record hashed as `head`. */
export function verify(files: Files, head?: string): Verification {
  const { session, ...verification } = inspect(files, head);
  return verification;
}

function inspect(
  { operationId, log, task, result, diff, calls }: Files,
  head: string | undefined,
): Verification & { session?: Digest & { thread: string } } {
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
      operation?.end?.work &&
        !matches(diff, operation.end.work.diff) &&
        `${at("ended")} has the digest of another diff than the stored one.`,
      operation?.end?.calls &&
        !matches(calls, operation.end.calls) &&
        `${at("ended")} has the digest of other tool calls than the stored ones.`,
      head !== undefined &&
        !records.some(({ hash }) => hash === head) &&
        `No record of operation ${operationId} has the hash ${head}: the log was cut short or rewritten.`,
    ].find((found) => typeof found === "string");
    const session = operation?.end?.session && { ...operation.end.session, thread: operation.request.thread };
    return {
      operationId,
      fault,
      session,
      state: operation?.state,
      records: records.length,
      head: records.at(-1)?.hash,
    };
  } catch (error) {
    return { operationId, fault: asRefusal(error).message };
  }
}

/** Also checks that the worker's session, if it is still there, begins as it did at the operation's end. */
export function verifyInStore(folder: OperationFolder, head?: string): Verification {
  const { session, ...verification } = inspect(filesOf(folder), head);
  const found = session && sessionDigest(folder.store.session(session.thread), session.byteLength);
  if (!found || found.sha256 === session.sha256) return verification;
  const fault = `The worker's session of operation ${folder.id} is not as it was at the operation's end.`;
  return { ...verification, fault: verification.fault ?? fault };
}
