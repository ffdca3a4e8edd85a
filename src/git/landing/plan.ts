import type { ChangedFile } from "../../operation/changes.ts";
import { requireHead } from "../check.ts";
import { isAtOrUnder, sortedOnce } from "../paths.ts";
import { editTree } from "../private-index.ts";
import type { Place } from "../run.ts";
import { type Snapshot, takeSnapshot, writeTree } from "../snapshot.ts";
import {
  changedFiles,
  changesBetween,
  describeChange,
  isAddition,
  isDeletion,
  pathsOf,
  touchesSubmodule,
  withConflictMarkers,
} from "../trees.ts";
import { type Inspected, inState, inspect, notInState } from "./inspect.ts";
import { mergeTrees } from "./merge.ts";
import { blockedPaths } from "./obstacles.ts";

/** Plain JSON. It has no `files` when there is nothing left to land. */
export interface Plan {
  readonly before: string;
  readonly after: string;
  readonly files: readonly ChangedFile[];
}

export interface Conflict {
  readonly path: string;
  /**
   * `merge`: both sides changed it, or one has a file where the other has a folder.
   * `in_the_way`: an ignored file or a nested repository is there.
   * `not_as_seen`: the file is outside a sparse checkout, or was edited just now.
   */
  readonly reason: "merge" | "in_the_way" | "not_as_seen" | "submodule";
}

export type Planned =
  | { readonly type: "conflict"; readonly conflicts: readonly Conflict[] }
  | {
      readonly type: "ready";
      readonly plan: Plan;
      /** With `plan.after`, what `createWorktree` needs for a scratch worktree to run a check in. */
      readonly head: string;
      /** Whether the checkout's files differ from the base, so that the worker never saw the merged result. */
      readonly hasMoved: boolean;
    };

export interface Trees {
  /** Once some work has landed, its tree is the base of the work that follows it. */
  readonly base: string;
  readonly work: string;
}

/** Merges the work into the checkout as it is now, touching no file. */
export async function planLanding(checkout: Place, { base, work }: Trees): Promise<Planned> {
  const [head, workChanges] = await Promise.all([requireHead(checkout), changesBetween(checkout, base, work)]);
  const { tree } = await writeTree(checkout, { base, focus: pathsOf(workChanges) });
  const merge = await mergeTrees(checkout, base, tree, work);
  if (merge.conflicts.length > 0) return { type: "conflict", conflicts: because("merge", merge.conflicts) };

  const changes = await changesBetween(checkout, tree, merge.tree);
  const fileChanges = changes.filter((change) => !touchesSubmodule(change));
  const files = await inspect(checkout, fileChanges);
  const present = alreadyPresent(files);
  const pending = files.filter((file) => !present.has(file));
  const unseen = notInState(files, "before").filter((file) => !isAddition(file));
  const conflicts = [
    ...because("in_the_way", await blockedPaths(checkout.cwd, pending)),
    ...because("not_as_seen", pathsOf(unseen)),
    ...because("submodule", pathsOf(changes.filter(touchesSubmodule))),
  ];
  if (conflicts.length > 0) return { type: "conflict", conflicts };

  const before = await editTree(checkout, tree, [...present]);
  const plan = { before, after: merge.tree, files: pending.map(describeChange) };
  return { type: "ready", plan, head, hasMoved: tree !== base };
}

/** Ignored files that are already as the work has them. They are no part of the landing, so an undo leaves them. */
function alreadyPresent(files: readonly Inspected[]): Set<Inspected> {
  // Where names ignore case, the old file of a rename from `A` to `a` would pass for the new one.
  const deleted = new Set(files.filter(isDeletion).map(({ path }) => path.toLowerCase()));
  return new Set(inState(files, "after").filter(({ path }) => !deleted.has(path.toLowerCase())));
}

/** Takes a landing out again, keeping later edits. */
export function planUndo(checkout: Place, landed: Pick<Plan, "before" | "after">): Promise<Planned> {
  return planLanding(checkout, { base: landed.after, work: landed.before });
}

/** Git sets a file that clashes with a folder aside as `<path>~<side>`. */
const SET_ASIDE = /~[0-9a-f]{40,64}$/;

export interface CatchUp {
  /** The checkout as it is now, which the worktree's changes are measured from once the plan is applied. */
  readonly base: Snapshot;
  /** To apply to the worktree. */
  readonly plan: Plan;
  /** Text files among them get markers, with the worker's side first. Any other is as the checkout has it. */
  readonly conflicts: readonly string[];
}

/** Merges the checkout into the work, for a follow-up to resolve. `work` must be the worktree's latest record. */
export async function planCatchUp(checkout: Place, { base, work }: Trees): Promise<CatchUp> {
  const snapshot = await takeSnapshot(checkout, base);
  const { tree: merged, conflicts } = await mergeTrees(checkout, base, work, snapshot.tree);
  const marked = await withConflictMarkers(checkout, merged, conflicts);
  // Nothing would show that such a conflict was passed over, so doing nothing must keep the person's side.
  const unmarked = new Set(conflicts.filter((path) => !marked.includes(path)));
  const toCheckout = await changesBetween(checkout, merged, snapshot.tree);
  const tree = await editTree(
    checkout,
    merged,
    toCheckout.filter(({ path }) => isAtOrUnder(path.replace(SET_ASIDE, ""), unmarked)),
  );
  const plan = { before: work, after: tree, files: await changedFiles(checkout, work, tree) };
  return { base: snapshot, plan, conflicts };
}

function because(reason: Conflict["reason"], paths: readonly string[]): Conflict[] {
  return sortedOnce(paths).map((path) => ({ path, reason }));
}
