// The detached owner. It reads its operations from standard input, and exits when the last of them has ended.

import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import * as v from "valibot";
import { Tracker } from "../api/tracker.ts";
import { logCrashes, orLog } from "../base/diagnostics.ts";
import { parseAs } from "../base/json.ts";
import { emptyTrash } from "../git/index.ts";
import { LaunchContext } from "../owner/launch.ts";
import { Owner } from "../owner/owner.ts";
import { WorkerQueue } from "../owner/queue.ts";
import { retireWorktree } from "../owner/worktree.ts";
import { Claim, releaseClaim } from "../store/claims.ts";
import { OperationFolder } from "../store/layout.ts";
import { readOperation } from "../store/read.ts";

const Handover = v.object({
  folder: v.string(),
  claim: Claim,
  launchContext: v.optional(LaunchContext),
  isRetiring: v.optional(v.boolean()),
});
/** A worker or a Pi of an earlier release may write this, so its names do not change. */
const Briefing = v.object({
  maxWorkers: v.number(),
  ahead: v.optional(v.array(v.string()), []),
  charges: v.array(Handover),
});

async function retire(folder: OperationFolder, claim: Claim): Promise<void> {
  await orLog("remove a worktree", retireWorktree(readOperation(folder)));
  releaseClaim(folder, claim);
  await emptyTrash(folder.store.worktrees);
}

async function carry(
  queue: WorkerQueue,
  { folder: path, claim, launchContext, isRetiring }: v.InferOutput<typeof Handover>,
): Promise<unknown> {
  const folder = OperationFolder.at(path);
  if (isRetiring) return retire(folder, claim);
  let owner: Owner;
  try {
    owner = new Owner(folder, claim, launchContext);
  } catch (error) {
    releaseClaim(folder, claim);
    throw error;
  }
  queue.add(owner);
  if (existsSync(folder.file("log.jsonl"))) owner.resume();
  else void owner.discard();
  return owner.released;
}

async function main(): Promise<void> {
  // A starter that died halfway wrote nothing, or only a part.
  const briefing = parseAs(Briefing, await text(process.stdin));
  if (!briefing) return;
  const queue = new WorkerQueue(briefing.maxWorkers, () =>
    ahead.unfinished.filter(({ operation }) => operation.state !== "unknown").map(({ folder }) => folder),
  );
  const ahead: Tracker = new Tracker({ change: () => queue.admit(), drop: () => queue.admit() });
  const hasQueued = briefing.charges.some(({ launchContext }) => launchContext);
  for (const path of hasQueued ? briefing.ahead : []) ahead.track(OperationFolder.at(path));

  const carried = briefing.charges.map((handover) => orLog("take an operation over", carry(queue, handover)));
  queue.admit();
  await Promise.all(carried);
  process.exit(0);
}

logCrashes("detached owner");
void main();
