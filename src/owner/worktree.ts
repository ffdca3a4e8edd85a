// Makes, records and removes an operation's worktree. Only the holder of the operation's claim calls these.

import { existsSync, mkdirSync } from "node:fs";
import { relative } from "node:path";
import { orLog } from "../base/diagnostics.ts";
import { digestOf } from "../base/digest.ts";
import type { Environment } from "../base/environment.ts";
import { syncFolder, writeSynced } from "../base/files.ts";
import {
  copyIgnoredAt,
  createWorktree,
  dropRefs,
  emptyTrash,
  isReadyOnceRepaired,
  keepTrees,
  type Place,
  patchBetween,
  recordWork,
  removeWorktree,
} from "../git/index.ts";
import { findRepository } from "../git/locate.ts";
import { isUntouched, MAX_CHANGED_FILES, type RecordedWork } from "../operation/changes.ts";
import { type Isolation, isolationOf } from "../operation/configuration.ts";
import { MAX_EVIDENCE_ENTRIES } from "../operation/evidence.ts";
import type { Operation } from "../operation/state.ts";
import { isProjectSetting, projectPaths } from "../pi/project-files.ts";
import { probe } from "../process/identity.ts";
import type { OperationFolder } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";

/** Writes the files that git knows of. The worker copies the ignored ones while its model writes. */
export async function makeWorktree(
  folder: OperationFolder,
  isolation: Isolation,
  cwd: string,
  env: Environment,
  signal: AbortSignal,
): Promise<void> {
  const { path, branch, base, clean, found, given, measuredFrom, isNew } = isolation;
  const checkout = { cwd: isolation.checkout, env, signal };

  if (!isNew && !existsSync(path)) throw new Error(`its worktree ${path} has just been removed`);
  await Promise.all([
    keepTrees({ ...checkout, signal: undefined }, `${folder.id}/base`, [clean, measuredFrom, found, given], [base]),
    isNew && createWorktree(checkout, { path, branch, head: base, tree: found }),
  ]);
  // Many people have git ignore these, and a gate may read its rules from there.
  if (isNew) await copyIgnoredAt(checkout, path, projectPaths(relative(path, cwd)), isProjectSetting);
  // Git has no record of a folder that holds no tracked file.
  mkdirSync(cwd, { recursive: true });
}

function snapshotOf({ id }: OperationFolder, { path, base, measuredFrom }: Isolation): ReturnType<typeof recordWork> {
  return recordWork({ cwd: path }, { base: { head: base, tree: measuredFrom }, ref: `${id}/work` });
}

/** Puts the work in git and its diff on disk, for the record that ends the operation to name. */
export async function recordWorktree(folder: OperationFolder, isolation: Isolation): Promise<RecordedWork> {
  if (existsSync(isolation.checkout)) await isReadyOnceRepaired({ cwd: isolation.checkout }, isolation.path);
  const { tree, head, branch, commits, files, reverted, unrecorded } = await snapshotOf(folder, isolation);
  const diff = await patchBetween({ cwd: isolation.path }, isolation.measuredFrom, tree);
  writeSynced(folder.file("diff"), diff);
  syncFolder(folder.path);
  return {
    base: isolation.measuredFrom,
    tree,
    head: branch ?? head,
    commits,
    files: files.slice(0, MAX_CHANGED_FILES),
    moreFiles: Math.max(0, files.length - MAX_CHANGED_FILES),
    reverted: reverted.slice(0, MAX_EVIDENCE_ENTRIES),
    unrecorded: unrecorded.slice(0, MAX_EVIDENCE_ENTRIES),
    diff: digestOf(diff),
  };
}

/** Whether the worker, or something that it started, may still be using the worktree. */
export function isInUse({ end }: Operation): boolean {
  if (!end || end.state === "unknown") return true;
  return [...end.stop.leftRunning, ...(end.stop.spared ?? [])].some((process) => probe(process) !== "gone");
}

function repositoryOf({ path, checkout }: Isolation): Place {
  return { cwd: findRepository(existsSync(checkout) ? checkout : path) };
}

/** For a worktree that holds no work. It leaves nothing in the repository. */
export async function dropWorktree(folder: OperationFolder, isolation: Isolation): Promise<void> {
  const repository = repositoryOf(isolation);
  await removeWorktree(repository, isolation);
  await dropRefs(repository, folder.id);
  void orLog("delete a worktree's files", emptyTrash(folder.store.worktrees));
}

/** Removes the worktree of an operation that has just ended, if no worker ever changed anything in it. */
export async function dropIfUntouched({ folder, operation }: Stored, isolation: Isolation): Promise<void> {
  const work = operation.end?.work;
  const isEmpty = work ? isUntouched(work) : isolation.isNew && operation.preparation !== "done";
  if (isEmpty && !isInUse(operation)) await dropWorktree(folder, isolation);
}

/** Removes a worktree whose work is landed or discarded, unless it holds anything that is not on record. */
export async function retireWorktree({ folder, operation }: Stored): Promise<void> {
  const isolation = isolationOf(operation.request.resolved);
  if (!isolation || isInUse(operation)) return;
  const repository = repositoryOf({ ...isolation, checkout: operation.landed?.checkout ?? isolation.checkout });
  if (existsSync(isolation.path)) {
    if (!(await isReadyOnceRepaired(repository, isolation.path))) return;
    const { tree, unrecorded } = await snapshotOf(folder, isolation);
    if (tree !== operation.end?.work?.tree || unrecorded.length > 0) return;
  }
  await removeWorktree(repository, isolation);
}
