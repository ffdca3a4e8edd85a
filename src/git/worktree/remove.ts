import { randomUUID } from "node:crypto";
import { readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Refusal } from "../../base/refusal.ts";
import { exists, unlessMissing } from "../disk.ts";
import { runProgram } from "../program.ts";
import type { Place } from "../run.ts";
import { deleteBranchIfSafe } from "./branch.ts";
import { findRegistration, withRegistryLock } from "./registry.ts";

const TRASH_PREFIX = ".pions-removed-";

/**
 * Removes the worktree whatever it holds, so look at `Work.unrecorded` first. It only renames the files aside:
 * call `emptyTrash` on the folder above afterwards. Harmless to repeat.
 */
export function removeWorktree(
  checkout: Place,
  { path, branch }: { readonly path: string; readonly branch?: string },
): Promise<{ readonly isBranchKept: boolean }> {
  return withRegistryLock(checkout, async (locked) => {
    const registration = await findRegistration(locked, path);
    if (!registration && (await exists(path))) {
      throw new Refusal("invalid_input", `${path} is not a worktree of this repository, so it was left alone.`);
    }
    await unlessMissing(rename(path, join(dirname(path), `${TRASH_PREFIX}${randomUUID()}`)));
    if (registration) await rm(registration, { recursive: true, force: true });
    const outcome = branch === undefined ? "gone" : await deleteBranchIfSafe(locked, branch);
    return { isBranchKept: outcome === "kept" };
  });
}

/** Deletes the files of the worktrees that were removed from `folder`, by this process or by one that died. */
export async function emptyTrash(folder: string, signal?: AbortSignal): Promise<void> {
  const names = (await unlessMissing(readdir(folder))) ?? [];
  const trash = names.filter((name) => name.startsWith(TRASH_PREFIX)).map((name) => join(folder, name));
  if (trash.length === 0) return;
  const { code } = await runProgram("rm", ["-rf", "--", ...trash], { signal, answers: [1] });
  if (code === 0) return;
  // Some tools, such as Go, make their folders read-only.
  await runProgram("chmod", ["-R", "u+rwX", ...trash], { signal, answers: [1] });
  await runProgram("rm", ["-rf", "--", ...trash], { signal });
}

/** The space that a folder takes, counting what can be read. 0 if it is gone. */
export async function folderBytes(path: string, signal?: AbortSignal): Promise<number> {
  const { stdout } = await runProgram("du", ["-sk", "--", path], { signal, answers: [1] });
  return (Number.parseInt(stdout.toString(), 10) || 0) * 1024;
}
