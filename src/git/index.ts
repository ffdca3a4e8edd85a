export { checkCheckout, MAX_UNCOMMITTED } from "./check.ts";
export { type DiffStyle, patchBetween, showDiff } from "./diff.ts";
export { changedBetween, type Fingerprint, takeFingerprint } from "./fingerprint.ts";
export { applyPlan, type Outcome, recoverPlan } from "./landing/apply.ts";
export {
  type CatchUp,
  type Conflict,
  type Plan,
  type Planned,
  planCatchUp,
  planLanding,
  planUndo,
} from "./landing/plan.ts";
export { dropRefs, keepCommit, keepPlan } from "./refs.ts";
export type { Place } from "./run.ts";
export { type Snapshot, takeSnapshot } from "./snapshot.ts";
export { type ChangedFile, changedFiles } from "./trees.ts";
export { chooseBranch } from "./worktree/branch.ts";
export { type CopyReport, copyIgnored } from "./worktree/copy-ignored.ts";
export { type CreatedWorktree, createWorktree } from "./worktree/create.ts";
export { isWorktreeReady } from "./worktree/manifest.ts";
export { recordWork, type Unrecorded, type Work } from "./worktree/record.ts";
export { emptyTrash, folderBytes, removeWorktree } from "./worktree/remove.ts";
