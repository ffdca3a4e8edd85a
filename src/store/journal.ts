import { renameSync } from "node:fs";
import { digestOf, matches } from "../base/digest.ts";
import { replaceSynced, syncAll, writePrivate, writeSynced } from "../base/files.ts";
import type { OperationEvent, Requested } from "../operation/events.ts";
import { apply, type Operation } from "../operation/state.ts";
import type { OperationFolder } from "./layout.ts";
import { encodeRecord, type LogRecord } from "./log-format.ts";
import { readLog, readOperation, type Stored } from "./read.ts";

/** Writes one operation's log. Only the holder of the operation's claim may have one (invariant 7). */
export class Journal {
  #stored: Stored;
  #isWriting = false;

  private constructor(stored: Stored) {
    this.#stored = stored;
  }

  /** Once this resolves the request and its task are durable, and a log never exists without them. */
  static async create(folder: OperationFolder, request: Requested, task: Uint8Array): Promise<Journal> {
    const record = encodeRecord(undefined, request, new Date().toISOString());
    const staged = `${folder.file("log.jsonl")}.new`;
    writePrivate(folder.file("task"), task);
    writePrivate(staged, `${record.line}\n`);
    await syncAll([folder.file("task"), staged, folder.path]);
    renameSync(staged, folder.file("log.jsonl"));
    await syncAll([folder.path]);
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

  /**
   * Appends without holding this thread. `stored` changes once the record is durable, and until then nothing else
   * may be appended. An `accepted` event needs the result's bytes.
   */
  async record(event: OperationEvent, result?: Uint8Array): Promise<void> {
    const { stored, record } = this.#begin(event);
    const { folder } = stored;
    if (event.type === "accepted") {
      if (!matches(result, event)) throw new Error("The acceptance does not describe these bytes");
      writePrivate(folder.file("result"), result);
      await syncAll([folder.file("result"), folder.path]);
    }
    writePrivate(folder.file("log.jsonl"), `${record.line}\n`, "a");
    await syncAll([folder.file("log.jsonl")]);
    this.#finish(stored);
  }

  /** As `record`, but durable on return. It holds this thread, so it is only for the brief owner of an ended operation. */
  append(event: OperationEvent): void {
    if (event.type === "accepted") throw new Error("An acceptance needs its result, so it goes through `record`");
    const { stored, record } = this.#begin(event);
    writeSynced(stored.folder.file("log.jsonl"), `${record.line}\n`, "a");
    this.#finish(stored);
  }

  /** A write that fails never finishes, so every later one is refused (invariant 8). */
  #begin(event: OperationEvent): { stored: Stored; record: LogRecord } {
    if (this.#isWriting) throw new Error("The log's last record is not known to be on disk");
    const next = this.#with(event);
    this.#isWriting = true;
    return next;
  }

  #finish(stored: Stored): void {
    this.#stored = stored;
    this.#isWriting = false;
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
