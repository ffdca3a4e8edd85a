import { existsSync } from "node:fs";
import { orLog } from "../../base/diagnostics.ts";
import { Refusal } from "../../base/refusal.ts";
import { type Place, type Plan, planLanding, planUndo, withConflictMarkers } from "../../git/index.ts";
import type { CheckRun, Landing, Misfit } from "../../operation/changes.ts";
import type { OperationEvent } from "../../operation/events.ts";
import { MAX_EVIDENCE_ENTRIES } from "../../operation/evidence.ts";
import { withClaim } from "../../owner/ended.ts";
import { Journal } from "../../store/journal.ts";
import { CheckoutFolder, type OperationFolder } from "../../store/layout.ts";
import { readOperation, type Stored } from "../../store/read.ts";
import { threadOf } from "../../store/threads.ts";
import { hasLanded, landingBase, unlandedSources } from "../../store/worked.ts";
import { applyLanding, indexThread, retireSoon } from "./apply.ts";
import { withCheckout } from "./checkout-claim.ts";
import { findLateEdits } from "./late-edits.ts";
import { type CommandRunner, checkMerged, dueChecks, failedCheck } from "./merged-check.ts";
import type { ChangeOutcome } from "./outcome.ts";
import { checkNewest, recordedOf } from "./recorded.ts";

/** How often a check is run again because the checkout changed while it ran. */
const MAX_CHECKS = 3;

/** Whoever changes a checkout. */
export interface Lander {
  /** Who the log says did it. */
  readonly by: string;
  /** The top of its own checkout. Without one, that of the operation is meant. */
  readonly checkout?: string;
  readonly runner: CommandRunner;
  /** Lands without regard to any check. */
  readonly isForced?: boolean;
  readonly signal?: AbortSignal;
  /** Called once if another landing holds the checkout. */
  onWait?(): void;
}

type Conflicts = Extract<ChangeOutcome, { type: "conflict" }>["conflicts"];

/** Merges the recorded work into the checkout's files: all of it or nothing (invariant 18). */
export function land(folder: OperationFolder, lander: Lander): Promise<ChangeOutcome> {
  const cwd = lander.checkout ?? recordedOf(readOperation(folder)).isolation.checkout;
  if (!existsSync(cwd)) throw new Refusal("not_found", `The checkout ${cwd} is gone. Land from one that exists.`);
  return withCheckout(CheckoutFolder.of(folder.store, cwd), lander, () =>
    landAlone(readOperation(folder), { cwd, signal: lander.signal }, lander),
  );
}

async function landAlone(stored: Stored, checkout: Place, lander: Lander): Promise<ChangeOutcome> {
  const { work, isolation } = recordedOf(stored);
  if (hasLanded(stored)) return { type: "already_landed", stored };
  checkNewest(stored);
  if (work.files.length === 0) return { type: "nothing_to_land", stored, lateEdits: await findLateEdits(stored) };
  const base = landingBase(stored);
  const stack = [stored, ...unlandedSources(stored)];
  const failed = lander.isForced ? undefined : failedCheck(stack);
  if (failed !== undefined) return { type: "check_failed", command: failed, stored };
  const marked = await withConflictMarkers(checkout, work.tree, isolation.conflicts);
  if (marked.length > 0)
    return { type: "conflict", conflicts: marked.map((path) => ({ path, reason: "markers" })), stored };

  // A worker that stashes what it was given means to put it aside, and landing that would take it from the person.
  const isStashed = work.unrecorded.some(({ type }) => type === "stash") && work.reverted.length > 0;
  if (isStashed && !lander.isForced)
    return { type: "conflict", conflicts: work.reverted.map((path) => ({ path, reason: "stashed" })), stored };

  let check: CheckRun | undefined;
  for (let checks = 0; checks <= MAX_CHECKS; checks++) {
    const finding = findLateEdits(stored);
    const planned = await planLanding(checkout, { base, work: work.tree });
    if (planned.type === "conflict") return noteConflict(stored, checkout, planned.conflicts);
    const { plan, head, hasMoved } = planned;
    const isDone = lander.isForced || check?.tree === plan.after || plan.files.length === 0;
    const commands = isDone ? [] : dueChecks(stack, hasMoved);
    if (commands.length === 0) {
      // After the landing, another process may be removing the worktree.
      const lateEdits = await finding;
      const outcome = await carryOut(stored, plan, { action: "land", checkout: checkout.cwd }, lander, check);
      if (outcome.type === "landed") await noteCarried(stack.slice(1), stored.folder.id);
      return { ...outcome, lateEdits };
    }
    if (checks === MAX_CHECKS) break;

    const { command, run, output } = await checkMerged(stored, checkout, { plan, head, commands }, lander.runner);
    const misfit = { checkout: checkout.cwd, reason: "check_failed", paths: [] } satisfies Misfit;
    const after = await record(
      stored,
      { type: "rechecked", ...run },
      ...(run.exitCode === 0 ? [] : [{ type: "misfit", ...misfit } as const]),
    );
    if (run.exitCode !== 0) return { type: "check_failed", command, output, stored: after };
    check = run;
  }
  throw new Refusal("unavailable", "The checkout kept changing while the check ran, so nothing was landed. Try again.");
}

/** Takes a landing out of its checkout again, and keeps what was edited since. */
export function undo(folder: OperationFolder, lander: Lander): Promise<ChangeOutcome> {
  const landingOf = (stored: Stored): Landing => {
    recordedOf(stored);
    const { landed, landing = landed, landedWith } = stored.operation;
    const carrier = landedWith ?? threadOf(stored).findLast(({ operation }) => operation.landed)?.folder.id;
    if (!landing && carrier && hasLanded(stored))
      throw new Refusal("forbidden", `Operation ${folder.id} landed as part of ${carrier}. Undo that.`);
    if (!landing) throw new Refusal("forbidden", `Operation ${folder.id} is not landed, so there is nothing to undo.`);
    if (landing.checkout === (lander.checkout ?? landing.checkout)) return landing;
    throw new Refusal("forbidden", `Operation ${folder.id} was landed in ${landing.checkout}. Undo it from there.`);
  };
  const cwd = landingOf(readOperation(folder)).checkout;
  return withCheckout(CheckoutFolder.of(folder.store, cwd), lander, async () => {
    const stored = readOperation(folder);
    const planned = await planUndo({ cwd, signal: lander.signal }, landingOf(stored));
    if (planned.type === "conflict") return { ...planned, stored };
    const outcome = await carryOut(stored, planned.plan, { action: "undo", checkout: cwd }, lander);
    const carried = unlandedSources(outcome.stored).filter(({ operation }) => operation.landedWith === folder.id);
    await noteCarried(carried, undefined);
    return outcome;
  });
}

function carryOut(
  { folder }: Stored,
  { before, after, files }: Plan,
  where: Pick<Landing, "action" | "checkout">,
  { by, isForced, signal }: Lander,
  check?: CheckRun,
): Promise<ChangeOutcome> {
  return withClaim(folder, async (claim): Promise<ChangeOutcome> => {
    signal?.throwIfAborted();
    const journal = Journal.resume(folder);
    const isLanding = where.action === "land";
    if (isLanding) checkNewest(journal.stored);
    const edited = await applyLanding(journal, { ...where, by, before, after, isForced });
    const { stored } = journal;
    if (edited.length > 0)
      return { type: "conflict", conflicts: edited.map((path) => ({ path, reason: "not_as_seen" })), stored };
    if (isLanding) await retireSoon(stored, claim);
    return { type: isLanding ? "landed" : "undone", files, check, stored };
  });
}

/** Tells the operations whose work has landed as part of another's, or with no `operationId` has gone out again. */
async function noteCarried(sources: readonly Stored[], operationId: string | undefined): Promise<void> {
  const note = ({ folder }: Stored): Promise<void> =>
    withClaim(folder, async (claim) => {
      const journal = Journal.resume(folder);
      journal.append({ type: "carried", operationId });
      indexThread(journal.stored);
      if (operationId) await retireSoon(journal.stored, claim);
    });
  await Promise.all(sources.map((source) => orLog("note that work has landed with another's", note(source))));
}

async function noteConflict(stored: Stored, { cwd }: Place, conflicts: Conflicts): Promise<ChangeOutcome> {
  const paths = conflicts.slice(0, MAX_EVIDENCE_ENTRIES).map(({ path }) => path);
  return {
    type: "conflict",
    conflicts,
    stored: await record(stored, { type: "misfit", checkout: cwd, reason: "conflict", paths }),
  };
}

function record({ folder }: Stored, ...events: OperationEvent[]): Promise<Stored> {
  return withClaim(folder, () => {
    const journal = Journal.resume(folder);
    for (const event of events) journal.append(event);
    return journal.stored;
  });
}
