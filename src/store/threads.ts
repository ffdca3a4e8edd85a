import { readIfRequested, type Stored } from "./read.ts";

/** A follow-up that was announced but never reached the disk, or was removed, does not count. */
export function followUpOf({ folder, operation }: Stored): Stored | undefined {
  return operation.followUp === undefined ? undefined : readIfRequested(folder.store.folder(operation.followUp));
}

export function latestInThread(stored: Stored): Stored {
  let latest = stored;
  for (let next = followUpOf(latest); next; next = followUpOf(latest)) latest = next;
  return latest;
}

/** Oldest first, as far back as its operations still exist. */
export function threadOf(stored: Stored): Stored[] {
  const thread: Stored[] = [];
  let step: Stored | undefined = latestInThread(stored);
  while (step) {
    thread.unshift(step);
    const follows: string | undefined = step.operation.request.follows;
    step = follows === undefined ? undefined : readIfRequested(stored.folder.store.folder(follows));
  }
  return thread;
}
