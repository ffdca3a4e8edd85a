import type { NamedProcess, ProcessIdentity } from "../operation/evidence.ts";
import { withOffspring } from "./family.ts";
import { identityOfEntry } from "./identity.ts";
import { limitFor } from "./limit-mark.ts";
import { type Survey, setSharedApart } from "./shared-daemons.ts";
import { type Listing, type ProcessEntry, processTable } from "./table.ts";

/** Inherited by everything that a worker starts, also by what leaves its process group and outlives its parent. */
export const MARKER = "PIONS_OPERATION";
/** The marker of owners and launchers, which are nobody's descendants. */
export const HELPER_MARK = "helper";

type Side = "ours" | "foreign" | "unmarked";

function isAmong(identities: readonly ProcessIdentity[]): (entry: ProcessEntry) => boolean {
  const { bootId, pidNamespace } = processTable.scope();
  const here = identities.filter((identity) => identity.bootId === bootId && identity.pidNamespace === pidNamespace);
  const keys = new Set(here.map(({ pid, startTime }) => `${pid} ${startTime}`));
  return ({ pid, startTime }) => keys.has(`${pid} ${startTime}`);
}

/** Those of `unmarked` that have the limit of `mark`, unless they have it from one of `foreign`. */
function withLimit(mark: string, unmarked: ProcessEntry[], foreign: ProcessEntry[]): ProcessEntry[] {
  const limit = limitFor(mark);
  const hasLimit = ({ pid }: ProcessEntry): boolean => processTable.lockLimit(pid) === limit;
  const limited = unmarked.filter(hasLimit);
  if (limited.length === 0) return [];
  const theirs = withOffspring(foreign.filter(hasLimit), limited);
  return limited.filter((entry) => !theirs.has(entry));
}

/**
 * The live processes that carry `mark` as their variable or their limit, are among `known`, or descend from one of those.
 * A process whose variable has another mark belongs to another operation, and so does everything under it.
 * With no `mark`, only ancestry counts, and only Pions' own helpers are passed over.
 */
function markedEntries(listing: Listing, mark: string | undefined, known: readonly ProcessIdentity[]): ProcessEntry[] {
  const entries = listing.entries.filter(({ state, pid }) => state !== "Z" && pid !== process.pid);
  const sideOf = ({ pid }: ProcessEntry): Side => {
    const value = listing.variableOf(pid);
    if (!value) return "unmarked";
    if (mark === undefined) return value === HELPER_MARK ? "foreign" : "unmarked";
    return value === mark ? "ours" : "foreign";
  };
  const sides: Record<Side, ProcessEntry[]> = { ours: [], foreign: [], unmarked: [] };
  for (const entry of entries) sides[sideOf(entry)].push(entry);
  const { ours, foreign, unmarked } = sides;
  const limited = mark === undefined ? [] : withLimit(mark, unmarked, foreign);
  return [...withOffspring([...ours, ...unmarked.filter(isAmong(known)), ...limited], unmarked)];
}

function named(entry: ProcessEntry): NamedProcess {
  return { ...identityOfEntry(entry), name: entry.name };
}

/** A worker's descendants, and the shared daemons among them. `settled` were found to be its own before, and stay so. */
export async function surveyDescendants(
  mark: string | undefined,
  known: readonly ProcessIdentity[],
  settled: readonly ProcessIdentity[] = [],
): Promise<Survey<NamedProcess>> {
  const marked = markedEntries(await processTable.list(MARKER), mark, [...known, ...settled]);
  const { own, spared } = setSharedApart(marked, processTable, isAmong(settled));
  return { own: own.map(named), spared: spared.map(named) };
}

/** A worker's descendants, without shared daemons and what runs under those. */
export function descendantEntries(mark: string | undefined, known: readonly ProcessIdentity[]): ProcessEntry[] {
  const listing = { entries: processTable.entries(), variableOf: processTable.variable(MARKER) };
  return setSharedApart(markedEntries(listing, mark, known), processTable).own;
}

export async function findDescendants(
  mark: string | undefined,
  known: readonly ProcessIdentity[],
): Promise<NamedProcess[]> {
  return (await surveyDescendants(mark, known)).own;
}
