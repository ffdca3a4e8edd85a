import { randomUUID } from "node:crypto";
import { findDescendants, MARKER } from "../process/descendants.ts";
import { signal } from "../process/identity.ts";
import { processTable } from "../process/table.ts";

/** Makes sure that what this Pi starts can be found later. A worker has its operation's mark already. */
export function markOwnProcesses(): void {
  process.env[MARKER] ??= `session-${randomUUID()}`;
}

/**
 * At a timeout Pi kills the command's process group, then waits for as long as anything writes to its pipes.
 * This kills what got away: processes with this Pi's mark, begun since the call, that no longer descend from it
 * and have not sent their output elsewhere.
 */
export function killEscaped(sinceMs: number): number {
  const entries = new Map(processTable.entries().map((entry) => [entry.pid, entry]));
  const isUnderPi = (pid: number): boolean =>
    pid === process.pid || (entries.has(pid) && isUnderPi(entries.get(pid)?.parentPid ?? 0));
  const escaped = findDescendants(process.env[MARKER] ?? "", []).filter(
    ({ pid, startTime }) =>
      !isUnderPi(pid) && processTable.startedByMs(startTime) >= sinceMs && processTable.mayWriteToPipe(pid),
  );
  for (const identity of escaped) signal(identity, "SIGKILL");
  return escaped.length;
}
