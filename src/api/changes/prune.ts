import { existsSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { listFolder } from "../../base/files.ts";
import { shortId } from "../../base/ids.ts";
import { Refusal } from "../../base/refusal.ts";
import { folderBytes, removeWorktree } from "../../git/index.ts";
import { findRepository } from "../../git/locate.ts";
import { withClaim } from "../../owner/ended.ts";
import { isInUse } from "../../owner/worktree.ts";
import { ownershipOf } from "../../store/claims.ts";
import { Journal } from "../../store/journal.ts";
import { CheckoutFolder, type RepositoryStore } from "../../store/layout.ts";
import { listIds, readOperation, type Stored } from "../../store/read.ts";
import { indexSummaries, listStore, summarize } from "../../store/summaries.ts";
import { followUpOf } from "../../store/threads.ts";
import { SCRATCH_PREFIX } from "./merged-check.ts";

/** A worktree that nothing is using. */
export interface IdleWorktree {
  readonly path: string;
  readonly bytes: number;
  /** The last operation of its thread, unless that has been removed. */
  readonly latest?: Stored;
}

export async function idleWorktrees(store: RepositoryStore): Promise<IdleWorktree[]> {
  const names = listFolder(store.worktrees).filter((name) => !name.startsWith("."));
  if (names.length === 0) return [];
  const { summaries, unreadable } = listStore(store);
  const busy = [...listIds(store.unfinished), ...unreadable.map(({ operationId }) => operationId)];
  const idle = names.flatMap((name) => {
    const id = summaries.find(({ thread }) => thread === name)?.operationId;
    const latest = id === undefined ? undefined : readOperation(store.folder(id));
    const isChecking =
      name.startsWith(SCRATCH_PREFIX) &&
      ownershipOf(new CheckoutFolder(store, name.slice(SCRATCH_PREFIX.length))).type !== "free";
    const isBusy = isChecking || busy.includes(name) || (latest !== undefined && isInUse(latest.operation));
    return isBusy ? [] : { path: join(store.worktrees, name), latest };
  });
  return Promise.all(idle.map(async (worktree) => ({ ...worktree, bytes: await folderBytes(worktree.path) })));
}

/** Removes the worktree whatever it holds. Unlanded work goes on record as discarded. Call `emptyTrash` afterwards. */
export async function prune({ path, latest }: IdleWorktree, by: string): Promise<void> {
  if (!latest) return removeFiles(path, `pions/${shortId(basename(path))}`);
  await withClaim(latest.folder, async () => {
    const journal = Journal.resume(latest.folder);
    if (followUpOf(journal.stored))
      throw new Refusal("forbidden", `Operation ${latest.folder.id} has just got a follow-up, so its worktree stays.`);
    const { end, landed, landing, isDiscarded, request } = journal.stored.operation;
    if (end?.work && !landed && !landing && !isDiscarded) journal.append({ type: "discarded", by });
    indexSummaries(latest.folder.store, [summarize(journal.stored)]);
    await removeFiles(path, request.resolved.worktree?.branch);
  });
}

async function removeFiles(path: string, branch: string | undefined): Promise<void> {
  if (!existsSync(path)) return;
  const repository = findRepository(path);
  // A worktree whose repository is gone or has moved is only a folder.
  if (repository === realpathSync(path) || !existsSync(join(path, ".git")))
    await rm(path, { recursive: true, force: true });
  else await removeWorktree({ cwd: repository }, { path, branch });
}
