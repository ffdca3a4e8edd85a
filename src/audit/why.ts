import { dirname, join } from "node:path";
import { realPathOf } from "../base/file-state.ts";
import { asRefusal } from "../base/refusal.ts";
import { findCheckout } from "../git/locate.ts";
import type { ChangedFile } from "../operation/changes.ts";
import type { RepositoryStore } from "../store/layout.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { listStore, mayHaveTouched } from "../store/summaries.ts";
import { hasLanded } from "../store/worked.ts";

/** How an operation bears on a file. `overlapped` means that another operation may have made the change. */
export interface Change {
  readonly stored: Stored;
  readonly status: string;
  readonly where: "checkout" | "overlapped" | "landed" | "unlanded" | "discarded";
}

/** A record names only so many files, and git has the rest. */
async function filesOfWork({ operation }: Stored, top: string): Promise<readonly ChangedFile[]> {
  const work = operation.end?.work;
  if (!work?.moreFiles) return work?.files ?? [];
  const { changedFiles } = await import("../git/index.ts");
  return changedFiles({ cwd: top }, work.base, work.tree);
}

async function changeIn(stored: Stored, file: string, top: string): Promise<Change | undefined> {
  const { end, evidence, strayed, isDiscarded, request } = stored.operation;
  const isIt = (path: string): boolean => join(top, path) === file;
  if (strayed.some(isIt)) return { stored, status: "changed", where: "checkout" };
  const inWorktree = (await filesOfWork(stored, top)).find(({ path }) => isIt(path));
  if (inWorktree) {
    const unlanded = isDiscarded ? "discarded" : "unlanded";
    return { stored, status: inWorktree.status, where: hasLanded(stored) ? "landed" : unlanded };
  }
  if (end?.changes?.files.some(isIt)) return { stored, status: "changed", where: "unlanded" };
  const isWritten = !request.resolved.worktree && evidence.filesWritten.some((path) => realPathOf(path) === file);
  const shared = end?.shared?.files.find(({ path }) => isIt(path));
  if (!shared && isWritten) return { stored, status: "written", where: "checkout" };
  if (!shared) return end?.shared?.moreFiles ? { stored, status: "perhaps changed", where: "checkout" } : undefined;
  return {
    stored,
    status: shared.status,
    where: isWritten || !end?.shared?.alongside.length ? "checkout" : "overlapped",
  };
}

/** The operations that changed a file, newest first. `file` is absolute, and need not exist. */
export async function whoChanged(
  store: RepositoryStore,
  file: string,
  limit: number,
): Promise<{ changes: Change[]; problems: string[] }> {
  const top = findCheckout(dirname(file)) ?? "/";
  const { summaries, unreadable } = listStore(store);
  const changes: Change[] = [];
  const problems = unreadable.map(({ problem }) => problem);
  for (const { operationId } of summaries.filter(mayHaveTouched(file))) {
    if (changes.length === limit) break;
    try {
      const change = await changeIn(readOperation(store.folder(operationId)), file, top);
      if (change) changes.push(change);
    } catch (error) {
      problems.push(asRefusal(error).message);
    }
  }
  return { changes, problems };
}
