import { existsSync, readSync } from "node:fs";
import { listFolder, readIfPresent, unlessMissing, withFile } from "../base/files.ts";
import { SHORT_ID_CHARS } from "../base/ids.ts";
import { boundaryBefore, oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import type { Operation } from "../operation/state.ts";
import { ownershipOf } from "./claims.ts";
import { type OperationFolder, RepositoryStore } from "./layout.ts";
import { decodeLog, type Log, type LogRecord } from "./log-format.ts";

/** An operation with the records that it was rebuilt from. */
export interface Stored {
  readonly folder: OperationFolder;
  readonly operation: Operation;
  readonly records: readonly LogRecord[];
}

export function readLog(folder: OperationFolder): Log {
  return decodeLog(readIfPresent(folder.file("log.jsonl")) ?? Buffer.alloc(0), folder.id);
}

/** Undefined for a draft: a folder whose worker was launched ahead of a call that has not run. */
export function readIfRequested(folder: OperationFolder): Stored | undefined {
  const { operation, records } = readLog(folder);
  // Nobody may take over from an owner whose death cannot be proven, and nobody can say that its work goes on.
  const unsure = operation && !operation.end && ownershipOf(folder).type === "unsure";
  if (operation) return { folder, operation: unsure ? { ...operation, state: "unknown" } : operation, records };
  // A log appears with its first record whole, so one that has none was damaged.
  if (!existsSync(folder.file("log.jsonl")) || readLog(folder).operation) return undefined;
  throw new Refusal("corrupt", `Record 1 of operation ${folder.id} is damaged. Restore its log from a backup.`);
}

export function readOperation(folder: OperationFolder): Stored {
  const stored = readIfRequested(folder);
  if (!stored) throw notFound(folder.id);
  return stored;
}

export function allStores(state: string): RepositoryStore[] {
  const parent = RepositoryStore.parentFolder(state);
  return listFolder(parent)
    .filter((name) => /^[0-9a-f]{16}$/.test(name))
    .map((name) => new RepositoryStore(`${parent}/${name}`));
}

const ID_CHARS = 36;

/** Skips what a file manager or an editor left in the folder. */
export function listIds(path: string): string[] {
  return listFolder(path).filter((name) => name.length === ID_CHARS);
}

/** The operation with this id, or the only one whose id begins so. */
export function findFolder(stores: readonly RepositoryStore[], given: string): OperationFolder {
  const prefix = given.trim().toLowerCase();
  if (prefix.length < SHORT_ID_CHARS || !/^[0-9a-f-]{1,36}$/.test(prefix)) {
    const rule = `Give the id, or its first ${SHORT_ID_CHARS} or more characters.`;
    throw new Refusal("invalid_input", `"${oneLine(given, 60)}" is not an operation id. ${rule}`);
  }
  const [found, another] = stores
    .flatMap((store) => {
      const ids =
        prefix.length === ID_CHARS ? [prefix] : listIds(store.operations).filter((id) => id.startsWith(prefix));
      return ids.map((id) => store.folder(id));
    })
    .filter((folder) => existsSync(folder.file("log.jsonl")));
  if (!found) throw notFound(prefix);
  if (another) throw new Refusal("invalid_input", `Both ${found.id} and ${another.id} begin so. Give more of the id.`);
  return found;
}

function notFound(id: string): Refusal {
  return new Refusal("not_found", `There is no operation ${id}. List the operations to find its id.`);
}

/** The start of the task, for showing. `pions verify` is what checks it. */
export function taskStart(folder: OperationFolder, maxBytes: number): string {
  const buffer = Buffer.alloc(maxBytes + 1);
  const length = unlessMissing(() => withFile(folder.file("task"), "r", (file) => readSync(file, buffer))) ?? 0;
  return buffer.toString("utf8", 0, boundaryBefore(buffer, Math.min(length, maxBytes)));
}

/** What people see an operation as: its name, or else the start of its task. */
export function labelOf({ folder, operation }: Stored): string {
  return oneLine(operation.request.name ?? taskStart(folder, 240), 60);
}

export function timesOf({ records }: Stored): { requestedAt: number; endedAt?: number } {
  const ended = records.findLast(({ event }) => event.type === "ended");
  return { requestedAt: Date.parse(records[0]?.at ?? ""), endedAt: ended && Date.parse(ended.at) };
}
