import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Refusal } from "./refusal.ts";

const LEASE_MS = 10_000;
const RETRY_MS = 10;
const MAX_WAIT_MS = 30_000;

/** Runs a short step while other processes wait. A lease can be lost, so use it only where that does no lasting harm. */
export async function withLease<Result>(
  path: string,
  signal: AbortSignal | undefined,
  use: () => Result | Promise<Result>,
): Promise<Result> {
  const release = await takeLease(path, signal);
  try {
    return await use();
  } finally {
    await release();
  }
}

async function takeLease(path: string, signal: AbortSignal | undefined): Promise<() => Promise<void>> {
  const { default: lockfile } = await import("proper-lockfile");
  let isLost = false;
  // The default throws from a timer, which would end the process.
  const onCompromised = () => {
    isLost = true;
  };
  for (let waitedMs = 0; waitedMs < MAX_WAIT_MS; waitedMs += RETRY_MS) {
    signal?.throwIfAborted();
    try {
      const release = await lockfile.lock(path, { realpath: false, stale: LEASE_MS, onCompromised });
      return async () => (isLost ? undefined : release());
    } catch (error) {
      if (codeOf(error) !== "ELOCKED") throw error;
    }
    await sleep(RETRY_MS);
  }
  throw new Refusal(
    "unavailable",
    `Another process has held ${path}.lock for ${MAX_WAIT_MS / 1000} seconds. Try again.`,
  );
}
