import { randomUUID } from "node:crypto";
import { sha256 } from "../base/digest.ts";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import { readKeyUse, withKey, writeKeyUse } from "../store/keys.ts";
import type { OperationFolder } from "../store/layout.ts";
import { checkNotAbove } from "./find.ts";
import { start, type Task } from "./start.ts";
import type { Work } from "./work.ts";

type NewThread = Parameters<typeof start>[1];

/**
 * As `start`, but a key that the repository knows gives its operation again, in whatever state that is.
 * The origin and the task must be plain data, since their JSON is what tells one request from another.
 */
export async function startOnce(work: Work, origin: NewThread, task: Task): Promise<OperationFolder> {
  const { key } = task;
  if (key === undefined) return start(work, origin, task);
  const starting = withKey(work.store, key, () => findOrStart(work, origin, task, key));
  // A wait in the same message looks for the outcome of this call, and its failure is not that wait's.
  const settled = Promise.allSettled([starting]);
  work.starting.add(settled);
  try {
    return await starting;
  } finally {
    work.starting.delete(settled);
  }
}

async function findOrStart(work: Work, origin: NewThread, task: Task, key: string): Promise<OperationFolder> {
  // A worker that was launched ahead has an id of its own, and would only hold a slot.
  await work.drafts.abandon(task.callId);
  const requestDigest = digestOfRequest(origin, task);
  const earlier = readKeyUse(work.store, key);
  if (!earlier) {
    const operationId = task.operationId ?? randomUUID();
    writeKeyUse(work.store, key, { operationId, requestDigest });
    return start(work, origin, { ...task, operationId });
  }
  if (earlier.requestDigest !== requestDigest) {
    const problem = `The key "${oneLine(key, 80)}" belongs to operation ${earlier.operationId}, which had another request.`;
    throw new Refusal("invalid_input", `${problem} Use another key, or remove that operation.`);
  }
  const folder = checkNotAbove(work, work.store.folder(earlier.operationId));
  const isNews = !snapshotOf(folder).operation.end && !work.tracker.get(folder.id);
  if (isNews && !work.isClosed) work.tracker.track(folder);
  return folder;
}

function digestOfRequest(origin: NewThread, task: Task): string {
  const request = { origin, task: { ...task, callId: undefined, operationId: undefined } };
  return sha256(JSON.stringify(request, withSortedFields));
}

function withSortedFields(_name: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
