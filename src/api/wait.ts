import { setMaxListeners } from "node:events";
import { observe } from "../client/observe.ts";
import type { Snapshot } from "../client/owned-here.ts";
import type { OperationFolder } from "../store/layout.ts";
import { cancel } from "./cancel.ts";

export interface WaitOptions {
  /** Ends the wait when it holds for any one of the operations. An end always does. */
  isEnough(snapshot: Snapshot): boolean;
  /** Gets every operation's latest snapshot, at each change that does not end the wait. */
  onProgress?(snapshots: readonly Snapshot[]): void;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

/** Waits for the first of these operations, and gives each as it is then. The work goes on whatever ends the wait. */
export async function wait(folders: readonly OperationFolder[], options: WaitOptions): Promise<Snapshot[]> {
  const { isEnough, onProgress, timeoutMs, signal } = options;
  const latest = new Map<string, Snapshot>();
  const over = new AbortController();
  const stop = (): void => over.abort();
  setMaxListeners(folders.length + 1, over.signal);
  const timer = timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs);
  signal?.addEventListener("abort", stop);
  const see = (snapshot: Snapshot): boolean => {
    latest.set(snapshot.folder.id, snapshot);
    if (snapshot.operation.end || isEnough(snapshot) || signal?.aborted) return true;
    if (latest.size === folders.length) onProgress?.([...latest.values()]);
    return false;
  };
  try {
    return await Promise.all(folders.map((folder) => observe(folder, see, over.signal).finally(stop)));
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  }
}

/** Waits in the foreground, until the operation ends or asks its caller a question. An interruption cancels it. */
export async function waitOrCancel(
  folder: OperationFolder,
  onProgress: (snapshot: Snapshot) => void,
  signal: AbortSignal | undefined,
): Promise<Snapshot> {
  const isAsking = (snapshot: Snapshot): boolean => {
    if (!snapshot.operation.toward) onProgress(snapshot);
    return snapshot.operation.block?.cause === "question";
  };
  const snapshot = await observe(folder, isAsking, signal);
  return signal?.aborted ? cancel(folder, "its caller, who interrupted the call") : snapshot;
}
