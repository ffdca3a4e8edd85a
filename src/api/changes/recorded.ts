import { matches } from "../../base/digest.ts";
import { readIfPresent } from "../../base/files.ts";
import type { RefusalCode } from "../../base/refusal.ts";
import { Refusal } from "../../base/refusal.ts";
import type { RecordedWork } from "../../operation/changes.ts";
import { type Isolation, isolationOf } from "../../operation/configuration.ts";
import type { Stored } from "../../store/read.ts";
import { latestInThread } from "../../store/threads.ts";
import { lastWorked } from "../../store/worked.ts";

export interface Recorded {
  readonly work: RecordedWork;
  readonly isolation: Isolation;
}

/** Refuses an operation that has no work on record, and says why it has none. */
export function recordedOf(stored: Stored): Recorded {
  const { request, end, state } = stored.operation;
  const isolation = isolationOf(request.resolved);
  if (isolation && end?.work) return { work: end.work, isolation };
  const refuse = (code: RefusalCode, why: string): Refusal => new Refusal(code, `Operation ${request.id} ${why}`);
  if (!request.resolved.worktree)
    throw refuse("invalid_input", "had no worktree, so what it changed is in the checkout already.");
  if (!end) throw refuse("forbidden", `is ${state}. Wait for it to end, or cancel it.`);
  const earlier = lastWorked(stored);
  if (earlier) throw refuse("not_found", `has no work on record. The thread's last is that of ${earlier.folder.id}.`);
  if (isolation && !end.recordingError) throw refuse("not_found", "ended before its worker began, and has no work.");
  throw refuse("not_found", "has no work on record. Send it a follow-up, which records what its worktree holds.");
}

/** The later operation of the thread that has its worktree now, if one has. */
export function successorOf(stored: Stored): Stored | undefined {
  const latest = latestInThread(stored);
  const newest = latest.operation.end ? lastWorked(latest) : latest;
  return newest?.folder.id === stored.folder.id ? undefined : newest;
}

/** Work that a follow-up went on with is landed or discarded as that follow-up's. */
export function checkNewest(stored: Stored): void {
  const newest = stored.operation.isHandedOn && successorOf(stored);
  if (!newest) return;
  const next = newest.operation.end ? "Use that id." : "Wait for that, and use its id.";
  throw new Refusal("forbidden", `The work of operation ${stored.folder.id} went on in ${newest.folder.id}. ${next}`);
}

/** The patch that was recorded at the operation's end, checked against its digest. */
export function readDiff(stored: Stored): Buffer {
  const { work } = recordedOf(stored);
  const bytes = readIfPresent(stored.folder.file("diff"));
  if (matches(bytes, work.diff)) return bytes;
  const next = "Restore it from a backup or an export.";
  throw new Refusal("corrupt", `The stored diff of operation ${stored.folder.id} is not the one on record. ${next}`);
}
