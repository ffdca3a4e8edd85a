import { randomUUID } from "node:crypto";
import { descendantEntries, MARKER } from "../process/descendants.ts";
import { identityOfEntry, signal } from "../process/identity.ts";
import { type ProcessEntry, processTable } from "../process/table.ts";

/** Makes sure that what this Pi starts can be found later. A worker has its operation's mark already. */
export function markOwnProcesses(): void {
  process.env[MARKER] ??= `session-${randomUUID()}`;
}

/**
 * At a timeout Pi kills the command's process group, then waits for as long as anything writes to its pipes.
 * This kills what got away: orphans with this Pi's mark that began since the call and have not sent their output
 * elsewhere, with their children of that kind. The pipes of a server that an earlier call left running are its own.
 * As in a stop, a daemon that others may be using is left alone, with everything under it.
 */
export function killEscaped(sinceMs: number): number {
  const ours = descendantEntries(process.env[MARKER] ?? "", []);
  const hasEscaped = ({ pid, parentPid, startTime }: ProcessEntry): boolean => {
    if (parentPid === process.pid) return false;
    if (processTable.startedByMs(startTime) < sinceMs || !processTable.mayWriteToPipe(pid)) return false;
    const parent = ours.find((other) => other.pid === parentPid);
    return !parent || hasEscaped(parent);
  };
  const escaped = ours.filter(hasEscaped);
  for (const entry of escaped) signal(identityOfEntry(entry), "SIGKILL");
  return escaped.length;
}
