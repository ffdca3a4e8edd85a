import { existsSync } from "node:fs";
import { Refusal } from "../base/refusal.ts";
import { ownIdentity, probe } from "../process/identity.ts";
import { until } from "../process/stop.ts";
import { type Claim, releaseClaim, takeClaim } from "../store/claims.ts";
import { readPlacement } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import { listIds, type Stored } from "../store/read.ts";
import { listFolders } from "../store/summaries.ts";

const CLAIM_WAIT_MS = 15_000;

/** Runs `use` as the brief owner of an ended operation, once its last owner has cleaned up. */
export async function withClaim<T>(folder: OperationFolder, use: (claim: Claim) => T | Promise<T>): Promise<T> {
  let claim: Claim | undefined;
  await until(() => {
    claim = takeClaim(folder, ownIdentity());
    return claim !== undefined;
  }, CLAIM_WAIT_MS);
  if (!claim)
    throw new Refusal("unavailable", `Another process is holding operation ${folder.id}. Run \`pions doctor\`.`);
  try {
    return await use(claim);
  } finally {
    if (existsSync(folder.path)) releaseClaim(folder, claim);
  }
}

/** Refuses unless a new worker may continue this ended operation's Pi session. */
export function checkContinuable({ folder, operation }: Stored): void {
  const refuse = (why: string): Refusal =>
    new Refusal("forbidden", `Operation ${folder.id} takes no follow-up: ${why}`);
  if (operation.landing) throw refuse("its work is being landed. Try again in a moment.");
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
