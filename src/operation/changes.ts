// What a worker did to files, and what became of it.
import * as v from "valibot";
import { Digest } from "./evidence.ts";

/** The most files that a record names. A worktree's diff has them all. */
export const MAX_CHANGED_FILES = 1000;

/** `path` is from the top of the checkout. */
export const ChangedFile = v.object({ path: v.string(), status: v.picklist(["added", "modified", "deleted"]) });
export type ChangedFile = v.InferOutput<typeof ChangedFile>;

/** A change in the shared folder. `digest` is git's mode and blob id of what was there afterwards. */
export const ChangedInPlace = v.object({ ...ChangedFile.entries, digest: v.optional(v.string()) });
export type ChangedInPlace = v.InferOutput<typeof ChangedInPlace>;

/** What changed in a checkout between a worker's first tool that can write and its end, by whoever's hand. */
export const SharedChanges = v.object({
  checkout: v.string(),
  files: v.array(ChangedInPlace),
  moreFiles: v.number(),
  /** The other operations that could write there at the time. */
  alongside: v.array(v.string()),
});
export type SharedChanges = v.InferOutput<typeof SharedChanges>;

/** Something in a worktree that its recorded tree does not hold. */
export const Unrecorded = v.object({
  type: v.picklist(["ignored", "submodule", "repository", "stash", "commits"]),
  /** A path; for `stash` a commit; for `commits` a branch or a commit. */
  name: v.string(),
});
export type Unrecorded = v.InferOutput<typeof Unrecorded>;

/** A worktree as its operation left it. `base` and `tree` are git trees. */
export const RecordedWork = v.object({
  base: v.string(),
  tree: v.string(),
  /** The branch that is checked out, or else the commit. */
  head: v.string(),
  commits: v.number(),
  files: v.array(ChangedFile),
  moreFiles: v.number(),
  /** The files whose uncommitted changes, which the worker was given, it has taken out. */
  reverted: v.array(v.string()),
  unrecorded: v.array(Unrecorded),
  diff: Digest,
});
export type RecordedWork = v.InferOutput<typeof RecordedWork>;

export function isUntouched({ files, commits, unrecorded }: RecordedWork): boolean {
  return files.length + commits + unrecorded.length === 0;
}

/** A change to a checkout, from one tree to another. It is on record before any file moves (invariant 18). */
export const Landing = v.object({
  action: v.picklist(["land", "undo"]),
  by: v.string(),
  checkout: v.string(),
  before: v.string(),
  after: v.string(),
  isForced: v.optional(v.boolean()),
});
export type Landing = v.InferOutput<typeof Landing>;

/** Why the work did not fit the checkout. The thread's next operation starts by catching up with that checkout. */
export const Misfit = v.object({
  checkout: v.string(),
  reason: v.picklist(["conflict", "check_failed"]),
  paths: v.array(v.string()),
});
export type Misfit = v.InferOutput<typeof Misfit>;

/** One run of a check. With no `exitCode` it timed out or a gate refused it. Outside git there is no `tree`. */
export const CheckRun = v.object({
  exitCode: v.optional(v.number()),
  output: Digest,
  tree: v.optional(v.string()),
  /** A sandbox replaced `bash`, or a gate rewrote the command. */
  isConfined: v.optional(v.boolean()),
});
export type CheckRun = v.InferOutput<typeof CheckRun>;

export function hasPassed(run: CheckRun): boolean {
  return run.exitCode === 0;
}
