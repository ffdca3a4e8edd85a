import type { Environment } from "../base/environment.ts";
import { shortId } from "../base/ids.ts";
import { Refusal } from "../base/refusal.ts";
import { storeRoot } from "../base/store-root.ts";
import { chooseHost, hostNamed, workspaceOf } from "../hosts/hosts.ts";
import { withClaim } from "../owner/ended.ts";
import { closeWorkspace } from "../owner/workspace.ts";
import { markSessionName } from "../pi/session-file.ts";
import { probe } from "../process/identity.ts";
import { Journal } from "../store/journal.ts";
import { allStores, listIds, readOperation, type Stored } from "../store/read.ts";
import { childrenOfThread, indexSummaries, summarize } from "../store/summaries.ts";
import { followUpOf, latestInThread, threadOf } from "../store/threads.ts";

const CLOSED_MARK = "[completed]";

/** Retires the thread that `stored` is in, and gives its last operation. */
export async function close(stored: Stored, by: string, force: boolean): Promise<Stored> {
  const last = latestInThread(stored);
  const { folder, operation } = last;
  if (!operation.end) {
    throw new Refusal("forbidden", `Operation ${folder.id} is ${operation.state}. Wait for it to end, or cancel it.`);
  }
  const thread = threadOf(last);
  if (!operation.closed) checkChildren(thread, force);

  // Every operation says so, since any of them may be removed. The last goes first, where a follow-up would contend.
  const closed = await withClaim(folder, () => {
    const current = readOperation(folder);
    return followUpOf(current) ? current : recordClosed(current, by);
  });
  if (followUpOf(closed)) return close(closed, by, force);
  for (const earlier of thread.slice(0, -1)) {
    await withClaim(earlier.folder, () => recordClosed(readOperation(earlier.folder), by));
  }
  markSessionName(folder.store.session(operation.request.thread), CLOSED_MARK);
  return closed;
}

async function recordClosed(stored: Stored, by: string): Promise<Stored> {
  if (stored.operation.closed) return stored;
  const journal = Journal.resume(stored.folder);
  await journal.record({ type: "closed", by, workspace: await closeWorkspace(stored.folder) });
  indexSummaries(stored.folder.store, [summarize(journal.stored)]);
  return journal.stored;
}

function checkChildren(thread: readonly Stored[], force: boolean): void {
  const delegator = thread.findLast(({ operation }) => operation.worker);
  if (!delegator) return;
  const { summaries, unreadable } = childrenOfThread(delegator);
  const [damaged] = unreadable;
  if (damaged) throw new Refusal("corrupt", `Its children cannot be checked, so it stays open. ${damaged.problem}`);
  const unfinished = summaries.filter(({ endedAt }) => endedAt === undefined);
  if (unfinished.length === 0 || force) return;
  const ids = unfinished.map(({ operationId }) => shortId(operationId)).join(", ");
  throw new Refusal("forbidden", `Its children ${ids} are unfinished. Cancel them, or close it with force.`);
}

/** Closes the workspaces of ended operations that the host has brought back as shells. */
export async function closeRestoredWorkspaces(environment: Environment): Promise<void> {
  const ids = await hostNamed(chooseHost("auto", environment)).findRestored(environment);
  if (ids.length === 0) return;
  const folders = allStores(storeRoot()).flatMap((store) =>
    listIds(store.operations)
      .filter((id) => ids.includes(shortId(id)))
      .map((id) => store.folder(id)),
  );
  for (const workspace of folders.map(workspaceOf)) {
    if (workspace && probe(workspace.holder) === "gone") await workspace.closeRemains();
  }
}
