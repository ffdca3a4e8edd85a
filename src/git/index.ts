export { checkCheckout, MAX_UNCOMMITTED } from "./check.ts";
export { patchBetween, statOfPatch } from "./diff.ts";
export { changedBetween, type Fingerprint, takeFingerprint } from "./fingerprint.ts";
export { applyPlan, type Outcome, recoverPlan } from "./landing/apply.ts";
export { mergeTrees } from "./landing/merge.ts";
export {
  type CatchUp,
  type Conflict,
  type Plan,
  type Planned,
  planCatchUp,
  planLanding,
  planUndo,
} from "./landing/plan.ts";
export { dropRefs, keepCommit, keepTrees } from "./refs.ts";
export { findCommit } from "./repository.ts";
export type { Place } from "./run.ts";
export { type Snapshot, takeSnapshot } from "./snapshot.ts";
export { treeIdOf } from "./tree-id.ts";
export { changedFiles, treeOf, withConflictMarkers } from "./trees.ts";
export { chooseBranch } from "./worktree/branch.ts";
export { type CopyReport, copyIgnored, copyIgnoredAt, replaceDependencies } from "./worktree/copy-ignored.ts";
export { type CreatedWorktree, createWorktree } from "./worktree/create.ts";
export { editedSince } from "./worktree/edits.ts";
export { adoptWorktree, isReadyOnceRepaired, isWorktreeReady } from "./worktree/manifest.ts";
export { recordWork, type Work, writeWork } from "./worktree/record.ts";
export { emptyTrash, folderBytes, removeWorktree } from "./worktree/remove.ts";
export { noteSetupOutputs } from "./worktree/setup-outputs.ts";
export { switchFiles } from "./worktree/switch.ts";
