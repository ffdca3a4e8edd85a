import { existsSync } from "node:fs";
import { orLog } from "../base/diagnostics.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import type { Progress } from "../operation/evidence.ts";
import { probe } from "../process/identity.ts";
import { type FromClient, ToClient } from "../protocol/messages.ts";
import { readPlacement } from "../store/launch-files.ts";
import type { OperationFolder, RepositoryStore } from "../store/layout.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { troubleOf } from "../store/trouble.ts";
import { adoptOwnerless } from "./adoption.ts";
import { type LocalOwner, ownedHere, type Snapshot } from "./owned-here.ts";
import { backoff, checkReachable, reachOwner } from "./reach.ts";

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
    if (local) await observeHere(folder, local, see, signal);
    else if (!(await observeElsewhere(folder, see, signal))) checkReachable(folder);
    if (done || signal?.aborted) break;
    await pause();
    if (!existsSync(folder.path)) throw deleted(folder);
    latest = { progress: latest.progress, ...snapshotOf(folder) };
  }
  if (thrown) throw thrown;
  return latest;
}

function deleted({ id }: OperationFolder): Refusal {
  return new Refusal(
    "not_found",
    `Operation ${id} was deleted from the store while it ran. Its worker stops, and its answer is lost.`,
  );
}

async function observeHere(
  folder: OperationFolder,
  owner: LocalOwner,
  see: (snapshot: Snapshot) => boolean,
  signal?: AbortSignal,
): Promise<void> {
  const detach: (() => void)[] = [];
  const failure = await new Promise<unknown>((resolve) => {
    const finish = (): void => resolve(undefined);
    signal?.addEventListener("abort", finish);
    detach.push(() => signal?.removeEventListener("abort", finish));
    const unsubscribe = owner.subscribe(() => {
      if (owner.snapshot && see(owner.snapshot)) finish();
    });
    detach.push(unsubscribe);
    void owner.released.then(resolve);
  });
  for (const undo of detach) undo();
  if (!failure) return;
  if (!existsSync(folder.path)) throw deleted(folder);
  const cause = messageOf(failure).replace(/ '.*$/s, "");
  throw new Refusal(
    "unavailable",
    `The operation's record could not be written (${cause}). Its worker keeps what it has until it can.`,
  );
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
  if (troubleOf(folder)) return snapshotOf(folder);
  return observe(folder, hasFigures, AbortSignal.timeout(PEEK_WAIT_MS));
}

export function untilEnded(folder: OperationFolder, signal?: AbortSignal): Promise<Snapshot> {
  return observe(folder, () => false, signal);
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
