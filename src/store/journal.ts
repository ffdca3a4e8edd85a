import { digestOf, matches } from "../base/digest.ts";
import { replaceSynced, syncFolder, writeSynced } from "../base/files.ts";
import type { OperationEvent, Requested } from "../operation/events.ts";
import { apply, type Operation } from "../operation/state.ts";
import type { OperationFolder } from "./layout.ts";
import { encodeRecord, type LogRecord } from "./log-format.ts";
import { readLog, readOperation, type Stored } from "./read.ts";

/** Writes one operation's log. Only the holder of the operation's claim may have one (invariant 7). */
export class Journal {
  #stored: Stored;
  #failure: unknown;

  private constructor(stored: Stored) {
    this.#stored = stored;
  }

  /** On return the request and its task are durable, and a log never exists without them. */
  static create(folder: OperationFolder, request: Requested, task: Uint8Array): Journal {
    const record = encodeRecord(undefined, request, new Date().toISOString());
    writeSynced(folder.file("task"), task);
    syncFolder(folder.path);
    replaceSynced(folder.file("log.jsonl"), `${record.line}\n`);
    return new Journal({ folder, operation: advance(undefined, request), records: [record] });
  }

  /**
   * Takes over from an earlier writer. Its last record may be torn, or readable yet lost to a failed sync that
   * no later sync of the same file would repeat, so the whole records are made durable again as a new file.
   */
  static resume(folder: OperationFolder): Journal {
    const { torn } = readLog(folder);
    const journal = new Journal(readOperation(folder));
    const stored = torn.length > 0 ? journal.#with({ type: "repaired", torn: digestOf(torn) }).stored : journal.stored;
    replaceSynced(folder.file("log.jsonl"), stored.records.map(({ line }) => `${line}\n`).join(""));
    return new Journal(stored);
  }

  get stored(): Stored {
    return this.#stored;
  }

  /** An `accepted` event needs the result's bytes. After one failure, every later call fails too (invariant 8). */
  append(event: OperationEvent, result?: Uint8Array): void {
    if (this.#failure) throw this.#failure;
    const { stored, record } = this.#with(event);
    const { folder } = stored;
    try {
      if (event.type === "accepted") {
        if (!matches(result, event)) throw new Error("The acceptance does not describe these bytes");
        writeSynced(folder.file("result"), result);
        syncFolder(folder.path);
      }
      writeSynced(folder.file("log.jsonl"), `${record.line}\n`, "a");
    } catch (error) {
      this.#failure = error;
      throw error;
    }
    this.#stored = stored;
  }

  #with(event: OperationEvent): { stored: Stored; record: LogRecord } {
    const { folder, operation, records } = this.#stored;
    const record = encodeRecord(records.at(-1), event, new Date().toISOString());
    return { stored: { folder, operation: advance(operation, event), records: [...records, record] }, record };
  }
}

function advance(operation: Operation | undefined, event: OperationEvent): Operation {
  const next = apply(operation, event);
  if (!next) throw new Error(`"${event.type}" cannot follow in state ${operation?.state}`);
  return next;
}
