import { existsSync } from "node:fs";
import { finished } from "node:stream/promises";
import { orLog } from "../base/diagnostics.ts";
import { unlessMissing } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import type { ProcessIdentity } from "../operation/evidence.ts";
import { identityOf } from "../process/identity.ts";
import { startDetached } from "../process/programs.ts";
import type { Claim } from "../store/claims.ts";
import { ownershipOf, takeClaim } from "../store/claims.ts";
import { markFinished } from "../store/drafts.ts";
import type { OperationFolder, RepositoryStore } from "../store/layout.ts";
import { listIds, readIfRequested } from "../store/read.ts";
import { isBackingOff } from "../store/trouble.ts";

/** One operation, as a detached owner gets it on its standard input. `launchContext` is for one that is queued. */
export interface Handover {
  readonly folder: string;
  readonly claim: Claim;
  readonly launchContext?: object;
  /** For an ended operation whose worktree is to be removed. */
  readonly isRetiring?: boolean;
}

/** `ahead` has the folders of the same caller's older operations, which other owners have and which use its slots. */
export interface Slots {
  readonly maxWorkers: number;
  readonly ahead: readonly string[];
}

/**
 * Starts a detached owner. The starter takes the claims in the successor's name, so that there is no moment
 * in which an operation looks ownerless and somebody without its environment could take it.
 */
export async function startDetachedOwner(
  slots: Slots,
  claimFor: (successor: ProcessIdentity) => readonly Handover[],
): Promise<void> {
  const child = startDetached("owner", []);
  const failed = new Promise<never>((_, reject) => child.once("error", reject));
  const { pid, stdin } = child;
  if (pid === undefined || !stdin) return failed;
  try {
    stdin.write(JSON.stringify({ ...slots, charges: claimFor(identityOf(pid)) }));
  } finally {
    // A successor that dies before it has read this leaves claims that are provably free.
    await orLog("brief a detached owner", finished(stdin.end(), { readable: false }));
  }
}

/** Unfinished operations and drafts whose owner released them or is proven dead. */
function findOwnerless(store: RepositoryStore): OperationFolder[] {
  return listIds(store.unfinished)
    .map((id) => store.folder(id))
    .filter((folder) => {
      if (existsSync(folder.path))
        return ownershipOf(folder).type === "free" && !isBackingOff(folder) && !isDamaged(folder);
      markFinished(folder);
      return false;
    });
}

/** Gives every ownerless operation of the repository, and `wanted` if it is one, to one new detached owner. */
export async function adoptOwnerless(store: RepositoryStore, wanted?: OperationFolder): Promise<OperationFolder[]> {
  const folders = findOwnerless(store);
  const isFound = folders.some(({ id }) => id === wanted?.id);
  if (wanted && !isFound && ownershipOf(wanted).type === "free" && !isBackingOff(wanted)) folders.push(wanted);
  if (folders.length === 0) return [];
  // With no environment it launches nothing, so it needs no slots.
  await startDetachedOwner({ maxWorkers: 0, ahead: [] }, (successor) =>
    folders.flatMap((folder) => {
      const claim = unlessMissing(() => takeClaim(folder, successor));
      return claim ? [{ folder: folder.path, claim }] : [];
    }),
  );
  return folders;
}

/** Nobody may append to a damaged log, so adopting it could only fail. */
function isDamaged(folder: OperationFolder): boolean {
  try {
    readIfRequested(folder);
    return false;
  } catch (error) {
    if (error instanceof Refusal) return true;
    throw error;
  }
}
