import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { Refusal } from "../../base/refusal.ts";
import { exists } from "../disk.ts";
import { gitFolder } from "../repository.ts";
import { git, type Place } from "../run.ts";

const ManifestSchema = v.object({
  dependencies: v.array(v.string()),
  /** Dependencies whose copy has begun and not ended. */
  unfinished: v.array(v.string()),
  included: v.array(v.object({ path: v.string(), id: v.string() })),
});

/** What was copied into a worktree. It is first written once the tracked files are all there. */
export type Manifest = v.InferOutput<typeof ManifestSchema>;

export const NOTHING_COPIED: Manifest = { dependencies: [], unfinished: [], included: [] };

export async function writeManifest(worktree: Place, manifest: Manifest): Promise<void> {
  const path = await manifestPath(worktree);
  await writeFile(`${path}.new`, JSON.stringify(manifest));
  await rename(`${path}.new`, path);
}

/** Refuses a worktree that is half made, whose missing files would pass for deletions. */
export async function readManifest(worktree: Place): Promise<Manifest> {
  if (!(await isWorktreeReady(worktree))) {
    throw new Refusal("not_found", `The worktree at ${worktree.cwd} is gone, or was never finished.`);
  }
  const text = await readFile(await manifestPath(worktree), "utf8");
  return v.parse(ManifestSchema, JSON.parse(text));
}

/** Whether `createWorktree` ran to its end here. */
export async function isWorktreeReady(worktree: Place): Promise<boolean> {
  if (!(await exists(join(worktree.cwd, ".git")))) return false;
  return exists(await manifestPath(worktree));
}

async function manifestPath(worktree: Place): Promise<string> {
  return join(await gitFolder(worktree), "pions-copies.json");
}

/** Takes on a worktree that the release with version 1 of the log made, which copied nothing into it. */
export async function adoptWorktree(worktree: Place): Promise<void> {
  if (!(await isWorktreeReady(worktree))) await writeManifest(worktree, NOTHING_COPIED);
}

/** As `isWorktreeReady`, after having git mend the link that a worker or a renamed repository has broken. */
export async function isReadyOnceRepaired(checkout: Place, path: string): Promise<boolean> {
  if (!(await exists(path))) return false;
  const worktree = { ...checkout, cwd: path };
  const isReady = (): Promise<boolean> => isWorktreeReady(worktree).catch(() => false);
  if (await isReady()) return true;
  await git(checkout, ["worktree", "repair"], { answers: [1] });
  return isReady();
}
