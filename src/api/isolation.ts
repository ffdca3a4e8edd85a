// Decides which files a worker's worktree starts with. It writes git objects, and nothing that anybody would see.

import { existsSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { makeFolder } from "../base/files.ts";
import { shortId } from "../base/ids.ts";
import { Refusal } from "../base/refusal.ts";
import type { Caller } from "../config/caller.ts";
import { checkSetupTrusted } from "../config/commands.ts";
import {
  adoptWorktree,
  changedFiles,
  checkCheckout,
  chooseBranch,
  findCommit,
  isReadyOnceRepaired,
  mergeTrees,
  type Place,
  planCatchUp,
  takeSnapshot,
  treeOf,
  writeWork,
} from "../git/index.ts";
import { findCheckout, findRepository } from "../git/locate.ts";
import { listsPackages } from "../git/paths.ts";
import { type Isolation, isolationOf, type ResolvedConfig, type Worktree } from "../operation/configuration.ts";
import { needsTrust } from "../pi/project-files.ts";
import { readLaunchIfKnown } from "../store/launch-files.ts";
import type { Stored } from "../store/read.ts";
import { hasLanded, landingBase, lastWorked } from "../store/worked.ts";

type Files = Omit<Isolation, "path" | "branch" | "checkout" | "isNew">;

/** Moves a new thread into a worktree, which holds the checkout's files or else the work of `from`. */
export async function isolate(
  caller: Caller,
  config: ResolvedConfig,
  id: string,
  from: Stored | undefined,
): Promise<ResolvedConfig> {
  const checkout = await checkCheckout({ cwd: config.cwd, env: caller.environment });
  // A draft with this id has made its branch already, and that name would otherwise count as taken.
  const draftsBranch = readLaunchIfKnown(caller.store.folder(id))?.config.worktree?.branch;
  const [files, branch] = await Promise.all([
    from ? filesFrom(checkout, from) : filesOfCheckout(checkout),
    draftsBranch ?? chooseBranch(checkout, shortId(id)),
  ]);
  makeFolder(caller.store.worktrees);
  const path = join(realpathSync(caller.store.worktrees), id);
  const reviewed = from?.operation.request.resolved.worktree?.path ?? [];
  const offLimits = [config.offLimits ?? [], reviewed].flat();
  return within(caller, { ...config, offLimits }, { ...files, path, branch, checkout: checkout.cwd, isNew: true });
}

/** Moves a follow-up into its thread's worktree, which is made again if it has been removed. */
export async function isolateFollowUp(
  caller: Caller,
  config: ResolvedConfig,
  previous: Stored,
  worktree: Worktree,
): Promise<ResolvedConfig> {
  const checkout = await checkCheckout({ cwd: config.cwd, env: caller.environment });
  const place = { ...checkout, cwd: worktree.path };
  const isOld = !previous.operation.request.resolved.worktreeStart;
  const isNew = !existsSync(worktree.path);
  if (!isNew && !(await isReadyOnceRepaired(checkout, worktree.path))) {
    const next = "Save what you need from it, delete it, and send the follow-up again.";
    if (!isOld)
      throw new Refusal("unavailable", `${worktree.path} is no longer a worktree of this repository. ${next}`);
    await adoptWorktree(place);
  }
  const left = isOld ? await filesOfBranch(checkout, worktree) : await filesLeftBy(checkout, previous, isNew);
  const current = isNew ? left.found : (await writeWork(place, left.found)).tree;
  // Somebody may have edited the worktree since, and that stays.
  const given =
    current === left.found ? left.given : (await mergeTrees(checkout, left.found, current, left.given)).tree;
  const worked = lastWorked(previous);
  const files = worked?.operation.misfit
    ? await catchUp(checkout, { ...left, given }, landingBase(worked))
    : { ...left, given };
  const found = isNew ? files.clean : current;
  const isolated = within(caller, config, { ...worktree, ...files, found, checkout: checkout.cwd, isNew });
  if (isNew) return isolated;

  const written = (await changedFiles(checkout, left.clean, found)).map(({ path }) => path);
  const unrecorded = worked?.operation.end?.work?.unrecorded.map(({ name }) => name) ?? [];
  return { ...isolated, trusted: isolated.trusted && ![...written, ...unrecorded].some(needsTrust) };
}

function within(caller: Caller, config: ResolvedConfig, { path, branch, base, ...start }: Isolation): ResolvedConfig {
  if (start.isNew && !caller.own) checkSetupTrusted(caller.commands);
  const repository = findRepository(start.checkout);
  return {
    ...config,
    cwd: join(path, relative(start.checkout, config.cwd)),
    worktree: { path, branch, base },
    worktreeStart: start,
    offLimits: [
      ...new Set([
        ...(findCheckout(repository) === repository ? [repository] : []),
        ...(config.offLimits ?? []),
        start.checkout,
      ]),
    ],
  };
}

function allOf(base: string, tree: string): Files {
  return { base, clean: tree, found: tree, given: tree, measuredFrom: tree, conflicts: [] };
}

async function filesOfCheckout(checkout: Place): Promise<Files> {
  const { head, tree } = await takeSnapshot(checkout);
  return allOf(head, tree);
}

async function filesFrom(checkout: Place, source: Stored): Promise<Files> {
  const { id } = source.folder;
  const { end, state, request } = source.operation;
  if (!end) throw new Refusal("forbidden", `Operation ${id} is ${state}. Wait for it to end, then start from it.`);
  // Its work is in the checkout.
  if (!request.resolved.worktree) return { ...(await filesOfCheckout(checkout)), from: id };
  const isolation = isolationOf(request.resolved);
  if (!isolation || !end.work) throw new Refusal("not_found", `Operation ${id} has no work on record to start from.`);
  const { tree } = end.work;
  const hasOwnPackages = (await changedFiles(checkout, isolation.clean, tree)).some(({ path }) => listsPackages(path));
  const packagesFrom = hasOwnPackages ? isolation.path : undefined;
  return {
    ...allOf(isolation.base, isolation.clean),
    given: tree,
    measuredFrom: tree,
    from: id,
    packagesFrom,
    conflicts: isolation.conflicts,
  };
}

/** For a thread from version 1 of the log, which recorded no trees. */
async function filesOfBranch(checkout: Place, { base, branch }: Worktree): Promise<Files> {
  const tip = (await findCommit(checkout, `refs/heads/${branch}`)) ?? base;
  const [clean, given] = await Promise.all([treeOf(checkout, base), treeOf(checkout, tip)]);
  return { ...allOf(tip, clean), found: given, given };
}

async function filesLeftBy(checkout: Place, previous: Stored, isNew: boolean): Promise<Files> {
  const worked = lastWorked(previous) ?? previous;
  const { request, end, isDiscarded } = worked.operation;
  const landed = hasLanded(worked);
  const isolation = isolationOf(request.resolved);
  if (!isolation) return filesOfCheckout(checkout);
  const { path: _path, branch: _branch, ...files } = isolation;
  const given = end?.work?.tree ?? files.given;
  const isSettled = landed || isDiscarded || (given === files.clean && !files.from);
  if (isSettled && isNew) return filesOfCheckout(checkout);
  if (landed) return { ...allOf(files.base, given), clean: files.clean };
  if (isDiscarded) return { ...files, found: given, given: files.measuredFrom, conflicts: [] };
  return { ...files, found: given, given };
}

async function catchUp(checkout: Place, files: Files, base: string): Promise<Files> {
  const { base: snapshot, plan, conflicts } = await planCatchUp(checkout, { base, work: files.given });
  return {
    ...allOf(files.base, snapshot.tree),
    from: files.from,
    beforeCatchUp: files.given,
    given: plan.after,
    conflicts: [...new Set([...files.conflicts, ...conflicts])],
  };
}
