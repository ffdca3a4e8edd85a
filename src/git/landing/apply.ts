import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../base/refusal.ts";
import { exists } from "../disk.ts";
import { sortedOnce } from "../paths.ts";
import { gitFolder } from "../repository.ts";
import { type Place, withoutSignal } from "../run.ts";
import { type Change, changesBetween, pathsOf, reversed, touchesSubmodule } from "../trees.ts";
import { type Inspected, inState, inspect, notInState } from "./inspect.ts";
import { moveFiles, pruneFolders, stageFiles } from "./move-files.ts";
import { blockedPaths } from "./obstacles.ts";
import type { Plan } from "./plan.ts";

export interface Outcome {
  /** `taken_back` also when no file had been touched yet. */
  readonly type: "finished" | "taken_back";
  /** Paths that someone else changed since the plan. They are left as they were found. */
  readonly edited: readonly string[];
  /** The failure that made it take the landing back, such as a full disk. */
  readonly error?: string;
}

type PlanTrees = Pick<Plan, "before" | "after">;

interface Landing {
  readonly checkout: Place;
  readonly changes: readonly Change[];
  /** Exists from before the first file moves until after the last, which tells recovery that it was cut short. */
  readonly staging: string;
}

/**
 * All or nothing. The caller records the plan first, and runs one landing at a time in a checkout.
 * If this rejects, or the process dies, call `recoverPlan`.
 */
export async function applyPlan(checkout: Place, plan: PlanTrees): Promise<Outcome> {
  const landing = await openLanding(checkout, plan);
  const files = await inspect(checkout, landing.changes);
  const edited = [...pathsOf(notInState(files, "before")), ...(await blockedPaths(checkout.cwd, files))];
  if (edited.length > 0) return { type: "taken_back", edited: sortedOnce(edited) };
  return finish(landing, files);
}

/** Finishes a landing that was cut short, or takes it back if one of its files was edited. Safe to kill and repeat. */
export async function recoverPlan(checkout: Place, plan: PlanTrees): Promise<Outcome> {
  const landing = await openLanding(checkout, plan);
  const files = await inspect(checkout, landing.changes);
  const hadFinished = inState(files, "after").length > 0 && !(await exists(landing.staging));
  if (hadFinished) return { type: "finished", edited: pathsOf(notInState(files, "after")) };
  const pending = inState(files, "before");
  const edited = [...pathsOf(inState(files, "edited")), ...(await blockedPaths(checkout.cwd, pending))];
  return edited.length > 0 ? takeBack(landing, edited) : finish(landing, pending);
}

async function openLanding(checkout: Place, { before, after }: PlanTrees): Promise<Landing> {
  const [changes, folder] = await Promise.all([changesBetween(checkout, before, after), gitFolder(checkout)]);
  // A rename cannot cross file systems.
  const [ofGit, ofFiles] = await Promise.all([stat(folder), stat(checkout.cwd)]);
  const parent = ofGit.dev === ofFiles.dev ? folder : checkout.cwd;
  const staging = join(parent, `.pions-landing-${before.slice(0, 12)}-${after.slice(0, 12)}`);
  return { checkout, changes: changes.filter((change) => !touchesSubmodule(change)), staging };
}

async function finish(landing: Landing, pending: readonly Inspected[]): Promise<Outcome> {
  const { checkout, changes, staging } = landing;
  let edited: string[];
  try {
    const staged = await stageFiles(checkout, staging, pending);
    edited = await moveFiles(checkout.cwd, staged, pending);
  } catch (error) {
    return { ...(await takeBack(landing, [])), error: messageOf(error) };
  }
  if (edited.length > 0) return takeBack(landing, edited);
  await close(landing, changes);
  return { type: "finished", edited: [] };
}

async function takeBack(landing: Landing, known: readonly string[]): Promise<Outcome> {
  const checkout = withoutSignal(landing.checkout);
  const changes = landing.changes.map(reversed);
  const files = await inspect(checkout, changes);
  const landed = inState(files, "before");
  const blocked = await blockedPaths(checkout.cwd, landed);
  const movable = landed.filter(({ path }) => !blocked.includes(path));
  const edited = [...known, ...blocked, ...pathsOf(inState(files, "edited"))];
  if (movable.length > 0) {
    const staged = await stageFiles(checkout, landing.staging, movable);
    edited.push(...(await moveFiles(checkout.cwd, staged, movable)));
  }
  await close(landing, changes);
  return { type: "taken_back", edited: sortedOnce(edited) };
}

async function close({ checkout, staging }: Landing, changes: readonly Change[]): Promise<void> {
  await pruneFolders(checkout.cwd, changes);
  await rm(staging, { recursive: true, force: true, maxRetries: 3 });
}
