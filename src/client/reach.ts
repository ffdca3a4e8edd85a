import { setTimeout as sleep } from "node:timers/promises";
import type * as v from "valibot";
import { Refusal } from "../base/refusal.ts";
import { type Accept, dial } from "../protocol/channel.ts";
import { ownershipOf } from "../store/claims.ts";
import { credentialsOf } from "../store/drafts.ts";
import type { OperationFolder } from "../store/layout.ts";
import { troubleOf } from "../store/trouble.ts";
import { adoptOwnerless } from "./adoption.ts";

/**
 * One conversation with whoever owns the operation, after finding it an owner if it has none.
 * Resolves when the connection is over: true if an owner was reached.
 */
export async function reachOwner<Incoming, Outgoing>(
  folder: OperationFolder,
  schema: v.GenericSchema<unknown, Incoming>,
  accept: Accept<Incoming, Outgoing>,
  signal?: AbortSignal,
): Promise<boolean> {
  let ownership = ownershipOf(folder);
  if (ownership.type === "free") {
    await adoptOwnerless(folder.store, folder);
    ownership = ownershipOf(folder);
  }
  if (ownership.type === "free" || signal?.aborted) return false;
  return dial(ownership.claim.socket, credentialsOf(folder), schema, accept, signal);
}

/** After an attempt that reached no owner: refuses where trying again could not help. */
export function checkReachable(folder: OperationFolder): void {
  const trouble = troubleOf(folder);
  if (trouble) throw new Refusal("unavailable", trouble);
  const ownership = ownershipOf(folder);
  if (ownership.type !== "unsure") return;
  const who = `Operation ${folder.id} is owned by process ${ownership.claim.owner.pid}`;
  throw new Refusal(
    "unavailable",
    `${who} of another pid namespace, which does not answer. Try from where it was started.`,
  );
}

const STEADY_MS = 5000;

/** Gives a pause for between attempts: short while a successor boots, long while owners keep failing. */
export function backoff(): () => Promise<void> {
  let troubleSinceMs = 0;
  let resumedMs = Number.NEGATIVE_INFINITY;
  return async () => {
    const nowMs = performance.now();
    if (nowMs - resumedMs > STEADY_MS) troubleSinceMs = nowMs;
    await sleep(Math.min(STEADY_MS, 5 + (nowMs - troubleSinceMs) / 5));
    resumedMs = performance.now();
  };
}
