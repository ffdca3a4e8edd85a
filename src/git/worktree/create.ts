import { rm } from "node:fs/promises";
import { Refusal } from "../../base/refusal.ts";
import { exists } from "../disk.ts";
import { coreSettings } from "../repository.ts";
import { git, joinFields, type Place, withoutSignal } from "../run.ts";
import { changesBetween, isDeletion, pathsOf, touchesSubmodule } from "../trees.ts";
import { findBranch } from "./branch.ts";
import { NOTHING_COPIED, writeManifest } from "./manifest.ts";
import { findRegistration, withRegistryLock } from "./registry.ts";
import { removeWorktree } from "./remove.ts";
import { cloneSubmodules } from "./submodules.ts";

export interface WorktreeRequest {
  /** Absolute, and not there yet. */
  readonly path: string;
  /** Left out for a scratch worktree. */
  readonly branch?: string;
  readonly head: string;
  /** The files, which are left uncommitted where they differ from `head`. */
  readonly tree: string;
}

export interface CreatedWorktree {
  /** Also when the branch exists and has moved or is in use, since Pions moves no branch. */
  readonly isDetached: boolean;
  /** Left empty, because the checkout does not have them or their commit. */
  readonly missingSubmodules: readonly string[];
}

/** The first phase: all but the ignored files. A failure or an abort removes what was made. */
export async function createWorktree(checkout: Place, request: WorktreeRequest): Promise<CreatedWorktree> {
  const { path, tree } = request;
  const worktree = { ...checkout, cwd: path };
  const isDetached = await withRegistryLock(checkout, (locked) => register(locked, request));
  try {
    await writeFiles(worktree, request);
    const missingSubmodules = await cloneSubmodules(checkout, worktree, tree);
    await writeManifest(worktree, NOTHING_COPIED);
    return { isDetached, missingSubmodules };
  } catch (error) {
    await removeWorktree(withoutSignal(checkout), { path, branch: isDetached ? undefined : request.branch });
    throw error;
  }
}

/** Gives whether `HEAD` is detached. */
async function register(checkout: Place, request: WorktreeRequest): Promise<boolean> {
  const { path } = request;
  if (await exists(path)) throw new Refusal("invalid_input", `${path} already exists. Remove it, then try again.`);
  const stale = await findRegistration(checkout, path);
  if (stale) await rm(stale, { recursive: true });
  const target = await targetArguments(checkout, request);
  // The log of `HEAD` is how a worker's abandoned commits are found.
  await git(checkout, ["worktree", "add", "--no-checkout", ...target], { config: ["core.logAllRefUpdates=true"] });
  return target[0] === "--detach";
}

async function targetArguments(checkout: Place, { path, branch, head }: WorktreeRequest): Promise<string[]> {
  const detached = ["--detach", path, head];
  if (branch === undefined) return detached;
  const found = await findBranch(checkout, branch);
  if (!found) return ["-b", branch, path, head];
  return found.tip === head && !found.isCheckedOut ? [path, branch] : detached;
}

async function writeFiles(worktree: Place, { head, tree }: WorktreeRequest): Promise<void> {
  const [{ isSparse }] = await Promise.all([
    coreSettings(worktree),
    git(worktree, ["read-tree", "--reset", "-u", tree], { config: ["checkout.workers=0"] }),
  ]);
  if (isSparse) await writeUncommittedFiles(worktree, head, tree);
  await git(worktree, ["read-tree", "--reset", head]);
}

/** A sparse checkout leaves out some of them, and the index is about to forget them. */
async function writeUncommittedFiles(worktree: Place, head: string, tree: string): Promise<void> {
  const changes = await changesBetween(worktree, head, tree);
  const files = pathsOf(changes.filter((change) => !isDeletion(change) && !touchesSubmodule(change)));
  const args = ["checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin"];
  await git(worktree, args, { input: joinFields(files) });
}
