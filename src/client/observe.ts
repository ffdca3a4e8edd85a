import { existsSync } from "node:fs";
import { orLog } from "../base/diagnostics.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";
import type { Progress } from "../operation/evidence.ts";
import { isSuspended, probe } from "../process/identity.ts";
import { type FromClient, ToClient } from "../protocol/messages.ts";
import { ownershipOf } from "../store/claims.ts";
import { readPlacement } from "../store/launch-files.ts";
import type { OperationFolder, RepositoryStore } from "../store/layout.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { adoptOwnerless } from "./adoption.ts";
import { type LocalOwner, ownedHere, type Snapshot } from "./owned-here.ts";
import { backoff, reachOwner } from "./reach.ts";

const REQUEST_TIMEOUT_MS = 15_000;
const STOP_TIMEOUT_MS = 60_000;
const PEEK_WAIT_MS = 300;
const RECOVERY_WAIT_MS = 3000;

export function snapshotOf(folder: OperationFolder): Snapshot {
  return ownedHere.get(folder.id)?.snapshot ?? readOperation(folder);
}

/**
 * Shows `isEnough` every change of the operation, through any changes of owner, until it says true,
 * the operation ends or `signal` aborts. Gives the last snapshot. It never changes the operation.
 */
export async function observe(
  folder: OperationFolder,
  isEnough: (snapshot: Snapshot) => boolean,
  signal?: AbortSignal,
): Promise<Snapshot> {
  const pause = backoff();
  let latest = snapshotOf(folder);
  let done = false;
  let thrown: unknown;
  const see = (snapshot: Snapshot): boolean => {
    if (done || signal?.aborted) return true;
    latest = snapshot;
    try {
      done = isEnough(snapshot) || snapshot.operation.end !== undefined;
    } catch (error) {
      // This runs inside an owner's step or a socket's event, where a throw would take the process down.
      done = true;
      thrown = error;
    }
    return done;
  };
  while (!see(latest)) {
    const local = ownedHere.get(folder.id);
    if (local) await observeHere(local, see, signal);
    else if (!(await observeElsewhere(folder, see, signal))) checkOwner(folder, "unsure");
    if (done || signal?.aborted) break;
    await pause();
    latest = { progress: latest.progress, ...snapshotOf(folder) };
  }
  if (thrown) throw thrown;
  return latest;
}

async function observeHere(
  owner: LocalOwner,
  see: (snapshot: Snapshot) => boolean,
  signal?: AbortSignal,
): Promise<void> {
  const detach: (() => void)[] = [];
  const failure = await new Promise<unknown>((resolve) => {
    const finish = (): void => resolve(undefined);
    signal?.addEventListener("abort", finish);
    detach.push(() => signal?.removeEventListener("abort", finish));
    detach.push(owner.subscribe(() => owner.snapshot && see(owner.snapshot) && finish()));
    void owner.released.then(resolve);
  });
  for (const undo of detach) undo();
  if (failure)
    throw new Refusal("unavailable", `The operation's record could not be written: ${asRefusal(failure).message}`);
}

function observeElsewhere(
  folder: OperationFolder,
  see: (snapshot: Snapshot) => boolean,
  signal?: AbortSignal,
): Promise<boolean> {
  let stored: Stored | undefined;
  let progress: Progress | undefined;
  return reachOwner<ToClient, FromClient>(
    folder,
    ToClient,
    (channel) => {
      channel.send({ type: "watch" });
      return (message) => {
        if (message.type === "progress") progress = message.progress;
        try {
          if (!stored || message.type === "changed") stored = readOperation(folder);
        } catch {
          // The caller reads the log again, and meets the error where it can be thrown.
          return channel.destroy();
        }
        if (see({ ...stored, progress })) channel.destroy();
      };
    },
    signal,
  );
}

/** The operation with its worker's live figures, which are in no log, if its owner gives them promptly. */
export async function peek(folder: OperationFolder): Promise<Snapshot> {
  const hasFigures = ({ operation, progress }: Snapshot): boolean =>
    progress !== undefined || !operation.started || operation.state === "unknown";
  return observe(folder, hasFigures, AbortSignal.timeout(PEEK_WAIT_MS));
}

export function untilEnded(folder: OperationFolder, signal?: AbortSignal): Promise<Snapshot> {
  return observe(folder, () => false, signal);
}

/** Refuses at once where waiting for the owner could not help. */
function checkOwner(folder: OperationFolder, against: "unsure" | "suspended"): void {
  const ownership = ownershipOf(folder);
  if (ownership.type === "free") return;
  const { owner } = ownership.claim;
  const who = `Operation ${folder.id} is owned by process ${owner.pid}`;
  if (against === "suspended" && isSuspended(owner)) {
    throw new Refusal(
      "unavailable",
      `${who}, which is suspended. Resume it with \`fg\` or \`kill -CONT ${owner.pid}\`.`,
    );
  }
  if (against === "unsure" && ownership.type === "unsure") {
    throw new Refusal(
      "unavailable",
      `${who} of another pid namespace, which does not answer. Try from where it was started.`,
    );
  }
}

/** Resolves once the owner has put the request on disk or found it moot, or the operation has ended. */
export async function requestOfOwner(
  folder: OperationFolder,
  request: Exclude<FromClient, { type: "watch" }>,
): Promise<void> {
  const deadline = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const pause = backoff();
  while (!snapshotOf(folder).operation.end) {
    if (ownedHere.get(folder.id)?.dispatch(request)) return;
    checkOwner(folder, "suspended");
    let done = false;
    const reached = await reachOwner<ToClient, FromClient>(
      folder,
      ToClient,
      (channel) => {
        channel.send(request);
        return () => {
          done = true;
          channel.destroy();
        };
      },
      deadline,
    );
    if (done) return;
    if (!reached) checkOwner(folder, "unsure");
    if (deadline.aborted)
      throw new Refusal("unavailable", `The owner of operation ${folder.id} does not answer. Run \`pions doctor\`.`);
    await pause();
  }
}

/** Gives the operation once it has ended, by this cancel or otherwise. */
export async function cancelOperation(folder: OperationFolder, by: string): Promise<Snapshot> {
  await requestOfOwner(folder, { type: "cancel", by });
  const snapshot = await untilEnded(folder, AbortSignal.timeout(STOP_TIMEOUT_MS));
  if (snapshot.operation.end) return snapshot;
  throw new Refusal(
    "unavailable",
    `The cancel of operation ${folder.id} is on record, but its owner has not finished it. Run \`pions doctor\`.`,
  );
}

/** Finds owners for ownerless operations, and waits for the verdict on those whose worker is gone too. */
export async function recover(store: RepositoryStore): Promise<void> {
  const orphans = (await adoptOwnerless(store)).filter((folder) => {
    const placement = readPlacement(folder);
    // A draft has no end to wait for.
    return existsSync(folder.file("log.jsonl")) && (!placement || probe(placement.worker) !== "alive");
  });
  const signal = AbortSignal.timeout(RECOVERY_WAIT_MS);
  await Promise.all(orphans.map((folder) => orLog("recover an operation", untilEnded(folder, signal))));
}
