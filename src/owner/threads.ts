import { randomBytes, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import * as v from "valibot";
import { readIfPresent, writePrivate } from "../base/files.ts";
import { shortId } from "../base/ids.ts";
import { parseAs } from "../base/json.ts";
import { Refusal } from "../base/refusal.ts";
import { observe, requestOfOwner, snapshotOf, untilEnded } from "../client/observe.ts";
import type { Workspace } from "../operation/events.ts";
import { ownIdentity, probe, signal } from "../process/identity.ts";
import { until, untilGone } from "../process/stop.ts";
import { type Claim, releaseClaim, takeClaim } from "../store/claims.ts";
import { Journal } from "../store/journal.ts";
import { readPlacement } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import { listIds, readOperation, type Stored } from "../store/read.ts";
import { childrenOfThread, indexSummaries, listFolders, summarize } from "../store/summaries.ts";
import { followUpOf, latestInThread, threadOf } from "../store/threads.ts";

const CLAIM_WAIT_MS = 15_000;
const DELIVERY_WAIT_MS = 5000;
const CLOSED_MARK = "[completed]";

/** Runs `use` as the brief owner of an ended operation, once its last owner has cleaned up. */
export async function withClaim<T>(folder: OperationFolder, use: () => T | Promise<T>): Promise<T> {
  let claim: Claim | undefined;
  await until(() => {
    claim = takeClaim(folder, ownIdentity());
    return claim !== undefined;
  }, CLAIM_WAIT_MS);
  if (!claim)
    throw new Refusal("unavailable", `Another process is holding operation ${folder.id}. Run \`pions doctor\`.`);
  try {
    return await use();
  } finally {
    if (existsSync(folder.path)) releaseClaim(folder, claim);
  }
}

/** Refuses unless a new worker may continue this ended operation's Pi session. */
export function checkContinuable({ folder, operation }: Stored): void {
  const refuse = (why: string): Refusal =>
    new Refusal("forbidden", `Operation ${folder.id} takes no follow-up: ${why}`);
  if (operation.closed) throw refuse("its thread is closed. Delegate a new task.");
  if (operation.request.resolved.session === "ephemeral")
    throw refuse("its worker kept no session. Delegate a new task.");
  const worker = (operation.worker?.placement ?? readPlacement(folder))?.worker;
  if (worker && probe(worker) !== "gone")
    throw refuse(`its worker, process ${worker.pid}, may still be alive. Stop it first.`);
  // The links between a thread's operations have a gap once one of them is removed.
  const others = listFolders(listIds(folder.store.unfinished).map((id) => folder.store.folder(id))).summaries;
  const rival = others.find(({ thread, endedAt }) => thread === operation.request.thread && endedAt === undefined);
  if (rival) throw refuse(`operation ${rival.operationId} of its thread is unfinished. Send the message there.`);
  if (operation.started && !existsSync(folder.store.session(operation.request.thread))) {
    throw new Refusal("unavailable", `The session file of operation ${folder.id} is missing. Delegate a new task.`);
  }
}

/** Runs `submit` as the one follow-up of `folder`. False, with nothing run, if another got there first. */
export function continueThread(folder: OperationFolder, operationId: string, submit: () => void): Promise<boolean> {
  return withClaim(folder, () => {
    const journal = Journal.resume(folder);
    if (followUpOf(journal.stored)) return false;
    checkContinuable(journal.stored);
    journal.append({ type: "continued", operationId });
    submit();
    return true;
  });
}

/** "missed" means that the operation ended without its worker having the message. */
export async function steer(
  folder: OperationFolder,
  text: string,
  by: string,
): Promise<"taken" | "waiting" | "missed"> {
  const id = randomUUID();
  const find = ({ operation }: Stored) => operation.messages.find((message) => message.id === id);
  await requestOfOwner(folder, { type: "send", message: { id, text, by } });
  const before = snapshotOf(folder);
  // It goes to the worker together with the task.
  if (find(before) && !before.operation.worker && !before.operation.toward) return "waiting";
  const isTaken = (stored: Stored): boolean => (find(stored)?.stage ?? "sent") !== "sent";
  let after = await observe(folder, isTaken, AbortSignal.timeout(DELIVERY_WAIT_MS));
  if (after.operation.state === "stopping" && !isTaken(after)) after = await untilEnded(folder);
  if (isTaken(after)) return "taken";
  return after.operation.end ? "missed" : "waiting";
}

/** Retires the thread that `stored` is in, and gives its last operation. */
export async function closeThread(stored: Stored, by: string, force: boolean): Promise<Stored> {
  const last = latestInThread(stored);
  const { folder, operation } = last;
  if (!operation.end) {
    throw new Refusal("forbidden", `Operation ${folder.id} is ${operation.state}. Wait for it to end, or cancel it.`);
  }
  const thread = threadOf(last);
  if (!operation.closed) checkChildren(thread, force);
  // Every operation says so, since any of them may be removed. The last goes first, where a follow-up would contend.
  const closed = await recordClosed(last, by, true);
  if (!closed) return closeThread(last, by, force);
  for (const earlier of thread.slice(0, -1)) await recordClosed(earlier, by, false);
  markSessionClosed(closed);
  return closed;
}

/** Undefined if it has to be the thread's last operation, and no longer is. */
function recordClosed({ folder }: Stored, by: string, mustBeLast: boolean): Promise<Stored | undefined> {
  return withClaim(folder, async () => {
    const current = readOperation(folder);
    if (mustBeLast && followUpOf(current)) return undefined;
    if (current.operation.closed) return current;
    const journal = Journal.resume(folder);
    journal.append({ type: "closed", by, workspace: await closeWorkspace(current) });
    indexSummaries(folder.store, [summarize(journal.stored)]);
    return journal.stored;
  });
}

function checkChildren(thread: readonly Stored[], force: boolean): void {
  const delegator = thread.findLast(({ operation }) => operation.worker);
  if (!delegator) return;
  const { summaries, unreadable } = childrenOfThread(delegator);
  const [damaged] = unreadable;
  if (damaged) throw new Refusal("corrupt", `Its children cannot be checked, so it stays open. ${damaged.problem}`);
  const unfinished = summaries
    .filter(({ endedAt }) => endedAt === undefined)
    .map(({ operationId }) => shortId(operationId));
  if (unfinished.length > 0 && !force) {
    throw new Refusal(
      "forbidden",
      `Its children ${unfinished.join(", ")} are unfinished. Cancel them, or close it with force.`,
    );
  }
}

/** The launcher closes its own pane, so no other can be hit (invariant 13). */
export async function closeWorkspace({ folder, operation }: Stored): Promise<Workspace> {
  const placement = operation.worker?.placement ?? readPlacement(folder);
  if (placement?.terminal.host !== "herdr") return "none";
  signal(placement.launcher, "SIGTERM");
  return (await untilGone([placement.launcher], DELIVERY_WAIT_MS)) ? "closed" : "open";
}

const SessionEntry = v.object({ type: v.string(), id: v.string(), name: v.optional(v.string()) });

/** Appends the entry that Pi's `/name` would, since the `pions` command has no Pi to do it. */
function markSessionClosed({ folder, operation }: Stored): void {
  const path = folder.store.session(operation.request.thread);
  const text = readIfPresent(path)?.toString() ?? "";
  const lines = text.trimEnd().split("\n");
  const last = parseAs(
    SessionEntry,
    lines.findLast((line) => parseAs(SessionEntry, line)),
  );
  const name =
    parseAs(
      SessionEntry,
      lines.findLast((line) => line.startsWith('{"type":"session_info"')),
    )?.name ?? "";
  if (!last || name.endsWith(CLOSED_MARK)) return;
  const entry = {
    type: "session_info",
    id: randomBytes(4).toString("hex"),
    parentId: last.type === "session" ? null : last.id,
    timestamp: new Date().toISOString(),
    name: `${name} ${CLOSED_MARK}`.trimStart(),
  };
  writePrivate(path, `${text.endsWith("\n") ? "" : "\n"}${JSON.stringify(entry)}\n`, "a");
}
