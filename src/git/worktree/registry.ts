import { readdir, readFile, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { withLease } from "../../base/lease.ts";

import { unlessMissing } from "../disk.ts";
import { commonFolder } from "../repository.ts";
import { type Place, withoutSignal } from "../run.ts";

/** Git fails on a sibling worktree that is half registered, so one process at a time changes the list. Keep it short. */
export async function withRegistryLock<Result>(
  checkout: Place,
  use: (checkout: Place) => Promise<Result>,
): Promise<Result> {
  const path = join(await commonFolder(checkout), "pions-worktrees");
  return withLease(path, checkout.signal, () => use(withoutSignal(checkout)));
}

/** Git's own folder for the worktree at `path`, whether or not the worktree is still there. */
export async function findRegistration(checkout: Place, path: string): Promise<string | undefined> {
  const registry = join(await commonFolder(checkout), "worktrees");
  const parent = (await unlessMissing(realpath(dirname(path)))) ?? dirname(path);
  const wanted = join(parent, basename(path), ".git");
  for (const name of (await unlessMissing(readdir(registry))) ?? []) {
    const folder = join(registry, name);
    const target = await unlessMissing(readFile(join(folder, "gitdir"), "utf8"));
    if (target && resolve(folder, target.trimEnd()) === wanted) return folder;
  }
  return undefined;
}
