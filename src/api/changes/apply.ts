// The steps that change a checkout. The caller holds the checkout's claim and the operation's.

import { rmSync } from "node:fs";
import { replaceSynced } from "../../base/files.ts";
import { oneLine } from "../../base/plain.ts";
import { Refusal } from "../../base/refusal.ts";
import { startDetachedOwner } from "../../client/adoption.ts";
import { applyPlan, keepTrees, type Outcome, recoverPlan } from "../../git/index.ts";
import type { Landing } from "../../operation/changes.ts";
import { MAX_EVIDENCE_ENTRIES } from "../../operation/evidence.ts";
import { type Claim, passClaim } from "../../store/claims.ts";
import type { Journal } from "../../store/journal.ts";
import { CheckoutFolder } from "../../store/layout.ts";
import type { Stored } from "../../store/read.ts";
import { indexSummaries, summarize } from "../../store/summaries.ts";
import { threadOf } from "../../store/threads.ts";
import { successorOf } from "./recorded.ts";

/** Gives the files that somebody edited meanwhile. If there are any, the checkout is as it was. */
export async function applyLanding(journal: Journal, landing: Landing): Promise<readonly string[]> {
  const { folder, records } = journal.stored;
  const checkout = { cwd: landing.checkout };
  const note = CheckoutFolder.of(folder.store, landing.checkout).file("landing");
  await keepTrees(checkout, `${folder.id}/landing-${records.length}`, [landing.before, landing.after]);
  replaceSynced(note, folder.id);
  journal.append({ type: "landing", ...landing });
  const outcome = await applyPlan(checkout, landing).catch(() => recoverPlan(checkout, landing));
  recordOutcome(journal, outcome);
  rmSync(note);
  if (outcome.error)
    throw new Refusal("unavailable", `The checkout could not be written, and is as it was: ${outcome.error}`);
  return outcome.type === "finished" ? [] : outcome.edited;
}

export async function recoverLanding(journal: Journal, claim: Claim): Promise<string | undefined> {
  const { folder, operation } = journal.stored;
  const { landing } = operation;
  if (!landing) return undefined;
  const outcome = await recoverPlan({ cwd: landing.checkout }, landing);
  recordOutcome(journal, outcome);
  if (journal.stored.operation.landed) await retireSoon(journal.stored, claim);
  const subject = `The ${landing.action === "land" ? "landing" : "undo"} of operation ${folder.id} was cut short`;
  const edited =
    outcome.edited.length > 0 ? ` Edited meanwhile, and left as found: ${oneLine(outcome.edited.join(", "), 500)}` : "";
  return `${subject}, and has now been ${outcome.type.replace("_", " ")}.${edited}`;
}

function recordOutcome(journal: Journal, { type, edited }: Outcome): void {
  journal.append({ type: "applied", outcome: type, edited: edited.slice(0, MAX_EVIDENCE_ENTRIES) });
  indexThread(journal.stored);
}

/** Lists say where each operation's work is, and an earlier one's has gone on in its follow-up. */
export function indexThread(stored: Stored): void {
  indexSummaries(
    stored.folder.store,
    threadOf(stored)
      .filter(({ operation }) => operation.end)
      .map(summarize),
  );
}

/** Another process removes the worktree, so that nobody waits for that. It gets the claim, so write nothing more. */
export async function retireSoon(stored: Stored, claim: Claim): Promise<void> {
  const { folder } = stored;
  if (successorOf(stored)) return;
  await startDetachedOwner({ maxWorkers: 0, ahead: [] }, (successor) => {
    const next = passClaim(folder, claim.number, successor);
    return next ? [{ folder: folder.path, claim: next, isRetiring: true }] : [];
  });
}
