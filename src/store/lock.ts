import { randomInt, randomUUID } from "node:crypto";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createOnce, listFolder, makeFolder, readIfPresent } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { Refusal } from "../base/refusal.ts";
import { ProcessIdentity } from "../operation/evidence.ts";
import { ownIdentity, probe } from "../process/identity.ts";

const WAIT_MS = 60_000;
const MAX_PAUSE_MS = 25;
const ENDING = ".lock";
/** A holder in another pid namespace cannot be proven dead, and must not hold the lock for good. */
const UNPROVEN_HOLD_MS = 10 * WAIT_MS;

function liveHolderOf(path: string): ProcessIdentity | undefined {
  const holder = parseAs(ProcessIdentity, readIfPresent(path));
  const liveness = holder ? probe(holder) : "gone";
  if (liveness !== "unsure") return liveness === "alive" ? holder : undefined;
  const takenAtMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - takenAtMs < UNPROVEN_HOLD_MS ? holder : undefined;
}

/** No name is used twice, so removing a dead holder's file can never remove a live one's. */
function findRival(folder: string, ownPath: string): ProcessIdentity | undefined {
  for (const path of listFolder(folder).map((name) => join(folder, name))) {
    if (path === ownPath || !path.endsWith(ENDING)) continue;
    const holder = liveHolderOf(path);
    if (holder) return holder;
    rmSync(path, { force: true });
  }
  return undefined;
}

/** Each contender writes its own file and then looks for others, so of any two at least one sees the other. */
async function take(folder: string): Promise<string> {
  const deadline = AbortSignal.timeout(WAIT_MS);
  for (;;) {
    const path = join(folder, `${randomUUID()}${ENDING}`);
    createOnce(path, JSON.stringify(ownIdentity()));
    const rival = findRival(folder, path);
    if (!rival) return path;
    rmSync(path, { force: true });
    if (deadline.aborted) {
      throw new Refusal("unavailable", `Process ${rival.pid} is starting work here, and does not finish doing so.`);
    }
    await sleep(randomInt(1, MAX_PAUSE_MS));
  }
}

/** Runs `use` while nothing else, in any process, holds the lock in `folder`. A holder's death frees it. */
export async function withLock<T>(folder: string, use: () => Promise<T>): Promise<T> {
  makeFolder(folder);
  const path = await take(folder);
  try {
    return await use();
  } finally {
    rmSync(path, { force: true });
  }
}
