import type { NamedProcess, ProcessIdentity } from "../operation/evidence.ts";
import { identityOfEntry } from "./identity.ts";
import { type ProcessEntry, processTable } from "./table.ts";

/** Inherited by everything that a worker starts, also by what leaves its process group and outlives its parent. */
export const MARKER = "PIONS_OPERATION";
/** The marker of owners and launchers, which are nobody's descendants. */
export const HELPER_MARK = "helper";

/**
 * The live processes that carry `mark`, are among `known`, or descend from one of those.
 * A process with another mark belongs to another operation, and so does everything under it.
 * With no `mark`, only ancestry counts, and only Pions' own helpers are passed over.
 */
export function descendantEntries(mark: string | undefined, known: readonly ProcessIdentity[]): ProcessEntry[] {
  const entries = processTable.entries().filter(({ state, pid }) => state !== "Z" && pid !== process.pid);
  const markOf = processTable.variable(MARKER);
  const marks = new Map(
    entries.map(({ pid }) => [pid, mark === undefined && markOf(pid) !== HELPER_MARK ? undefined : markOf(pid)]),
  );
  const { bootId, pidNamespace } = processTable.scope();
  const here = known.filter((identity) => identity.bootId === bootId && identity.pidNamespace === pidNamespace);
  const knownKeys = new Set(here.map(({ pid, startTime }) => `${pid} ${startTime}`));
  const isOurs = ({ pid, startTime }: ProcessEntry): boolean =>
    marks.get(pid) ? marks.get(pid) === mark : knownKeys.has(`${pid} ${startTime}`);
  const found = new Set(entries.filter(isOurs));
  for (const parent of found) {
    for (const entry of entries) if (entry.parentPid === parent.pid && !marks.get(entry.pid)) found.add(entry);
  }
  return [...found];
}

export function findDescendants(mark: string | undefined, known: readonly ProcessIdentity[]): NamedProcess[] {
  return descendantEntries(mark, known).map((entry) => ({ ...identityOfEntry(entry), name: entry.name }));
}
