import { existsSync } from "node:fs";
import { finished } from "node:stream/promises";
import type { ProcessIdentity } from "../operation/evidence.ts";
import { Refusal } from "../operation/refusal.ts";
import { identityOf } from "../process/identity.ts";
import { startDetached } from "../process/programs.ts";
import { ownershipOf, takeClaim } from "../store/claims.ts";
import { markFinished } from "../store/drafts.ts";
import { unlessMissing } from "../store/files.ts";
import type { Folder, Store } from "../store/layout.ts";
import { listIds, readIfRequested } from "../store/read.ts";
import type { Charge } from "./main.ts";

/**
 * Starts a detached owner. The starter takes the claims in the successor's name, so that there is no moment
 * in which an operation looks ownerless and somebody without its environment could take it.
 */
export async function startSuccessor(
  maxWorkers: number,
  claimFor: (successor: ProcessIdentity) => readonly Charge[],
): Promise<void> {
  const child = startDetached("owner", []);
  const failed = new Promise<never>((_, reject) => child.once("error", reject));
  const { pid, stdin } = child;
  if (pid === undefined || !stdin) return failed;
  try {
    stdin.write(JSON.stringify({ maxWorkers, charges: claimFor(identityOf(pid)) }));
  } finally {
    // A successor that dies before it has read this leaves claims that are provably free.
    await Promise.allSettled([finished(stdin.end(), { readable: false })]);
  }
}

/** Unfinished operations and drafts whose owner released them or is proven dead. */
function findOwnerless(store: Store): Folder[] {
  return listIds(store.unfinished)
    .map((id) => store.folder(id))
    .filter((folder) => {
      if (existsSync(folder.path)) return ownershipOf(folder).type === "free" && !isDamaged(folder);
      markFinished(folder);
      return false;
    });
}

/** Gives every ownerless operation of the repository, and `wanted` if it is one, to one new detached owner. */
export async function adoptOwnerless(store: Store, wanted?: Folder): Promise<Folder[]> {
  const folders = findOwnerless(store);
  if (wanted && !folders.some(({ id }) => id === wanted.id) && ownershipOf(wanted).type === "free")
    folders.push(wanted);
  if (folders.length === 0) return [];
  // With no environment it launches nothing, so it needs no slots.
  await startSuccessor(0, (successor) =>
    folders.flatMap((folder) => {
      const claim = unlessMissing(() => takeClaim(folder, successor));
      return claim ? [{ folder: folder.path, claim }] : [];
    }),
  );
  return folders;
}

/** Nobody may append to a damaged log, so adopting it could only fail. */
function isDamaged(folder: Folder): boolean {
  try {
    readIfRequested(folder);
    return false;
  } catch (error) {
    if (error instanceof Refusal) return true;
    throw error;
  }
}
