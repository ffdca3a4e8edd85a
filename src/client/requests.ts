import { Refusal } from "../base/refusal.ts";
import { isSuspended } from "../process/identity.ts";
import { type FromClient, ToClient } from "../protocol/messages.ts";
import { ownershipOf } from "../store/claims.ts";
import type { OperationFolder } from "../store/layout.ts";
import { snapshotOf, untilEnded } from "./observe.ts";
import { ownedHere, type Snapshot } from "./owned-here.ts";
import { backoff, checkReachable, reachOwner } from "./reach.ts";

const REQUEST_TIMEOUT_MS = 15_000;
const STOP_TIMEOUT_MS = 60_000;

type Request = Exclude<FromClient, { type: "watch" }>;

/** Connecting to a suspended process succeeds, and then nothing comes. */
function checkNotSuspended(folder: OperationFolder): void {
  const ownership = ownershipOf(folder);
  if (ownership.type === "free" || !isSuspended(ownership.claim.owner)) return;
  const { pid } = ownership.claim.owner;
  throw new Refusal(
    "unavailable",
    `Operation ${folder.id} is owned by process ${pid}, which is suspended. Resume it with \`fg\` or \`kill -CONT ${pid}\`.`,
  );
}

/** Resolves once the owner has put the request on disk or found it moot, or the operation has ended. */
export async function requestOfOwner(folder: OperationFolder, request: Request): Promise<void> {
  const deadline = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const pause = backoff();
  while (!snapshotOf(folder).operation.end) {
    if (await ownedHere.get(folder.id)?.dispatch(request)) return;
    checkNotSuspended(folder);
    let isDone = false;
    const isReached = await reachOwner<ToClient, FromClient>(
      folder,
      ToClient,
      (channel) => {
        channel.send(request);
        return () => {
          isDone = true;
          channel.destroy();
        };
      },
      deadline,
    );
    if (isDone) return;
    if (!isReached) checkReachable(folder);
    if (deadline.aborted) {
      throw new Refusal("unavailable", `The owner of operation ${folder.id} does not answer. Run \`pions doctor\`.`);
    }
    await pause();
  }
}

/** Gives the operation once it has ended, by this cancel or otherwise. */
export async function requestCancel(folder: OperationFolder, by: string): Promise<Snapshot> {
  await requestOfOwner(folder, { type: "cancel", by });
  const snapshot = await untilEnded(folder, AbortSignal.timeout(STOP_TIMEOUT_MS));
  if (snapshot.operation.end) return snapshot;
  throw new Refusal(
    "unavailable",
    `The cancel of operation ${folder.id} is on record, but its owner has not finished it. Run \`pions doctor\`.`,
  );
}
