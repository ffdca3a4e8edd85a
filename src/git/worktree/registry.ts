import { readdir, readFile, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Refusal } from "../../base/refusal.ts";
import { unlessMissing } from "../disk.ts";
import { commonFolder } from "../repository.ts";
import { type Place, withoutSignal } from "../run.ts";

const LEASE_MS = 10_000;
const RETRY_MS = 10;
const MAX_WAIT_MS = 30_000;

/** Git fails on a sibling worktree that is half registered, so one process at a time changes the list. Keep it short. */
export async function withRegistryLock<Result>(
  checkout: Place,
  use: (checkout: Place) => Promise<Result>,
): Promise<Result> {
  const release = await takeLock(checkout);
  try {
    return await use(withoutSignal(checkout));
  } finally {
    await release();
  }
}

async function takeLock(checkout: Place): Promise<() => Promise<void>> {
  const [{ default: lockfile }, folder] = await Promise.all([import("proper-lockfile"), commonFolder(checkout)]);
  let isLost = false;
  // The default throws from a timer, which would end the process. At worst, a lost lease makes one git call fail.
  const onCompromised = () => {
    isLost = true;
  };
  for (let waitedMs = 0; waitedMs < MAX_WAIT_MS; waitedMs += RETRY_MS) {
    checkout.signal?.throwIfAborted();
    try {
      const options = { realpath: false, stale: LEASE_MS, onCompromised };
      const release = await lockfile.lock(join(folder, "pions-worktrees"), options);
      return async () => (isLost ? undefined : release());
    } catch (error) {
      if (codeOf(error) !== "ELOCKED") throw error;
    }
    await sleep(RETRY_MS);
  }
  throw new Refusal("unavailable", "Another process has been registering a worktree for 30 seconds. Try again.");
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
