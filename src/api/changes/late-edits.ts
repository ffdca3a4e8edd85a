import { orLog } from "../../base/diagnostics.ts";
import { editedSince, isWorktreeReady } from "../../git/index.ts";
import { type Stored, timesOf } from "../../store/read.ts";
import { recordedOf, successorOf } from "./recorded.ts";

/** The files that were changed in an operation's worktree after its work was recorded, as by a person's hand. */
export async function findLateEdits(stored: Stored): Promise<string[]> {
  const { work, isolation } = recordedOf(stored);
  const worktree = { cwd: isolation.path };
  const look = async (): Promise<string[]> => {
    if (successorOf(stored) || !(await isWorktreeReady(worktree))) return [];
    return editedSince(worktree, { ...work, atMs: timesOf(stored).endedAt ?? 0 });
  };
  return (await orLog("look for edits in a worktree", look())) ?? [];
}
