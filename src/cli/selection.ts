// The filters that `list`, `cost` and `remove` share.

import { readIfPresent } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import { storeRoot } from "../base/store-root.ts";
import { peek } from "../client/observe.ts";
import { changesOf } from "../format/changes.ts";
import { statusAt } from "../format/record.ts";
import { findRepository } from "../git/locate.ts";
import { STATES } from "../operation/state.ts";
import { subjectsIn } from "../store/calls.ts";
import type { OperationFolder } from "../store/layout.ts";
import { RepositoryStore } from "../store/layout.ts";
import { allStores, readOperation } from "../store/read.ts";
import { type Listing, listStore, type Summary } from "../store/summaries.ts";
import { recoverStore } from "./find.ts";

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** An ISO date, which is midnight UTC unless it has a time, or an age such as `7d`. */
export function parseTime(given: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(given) ?? [];
  if (amount) return Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0);
  const [, day] = /^(\d{4}-\d\d-\d\d)(T.+)?$/.exec(given) ?? [];
  // `Date` takes 30 February for a day in March.
  if (day && Number.isFinite(Date.parse(given)) && new Date(day).toISOString().startsWith(day))
    return Date.parse(given);
  throw new Refusal(
    "invalid_input",
    `"${given}" is neither a date such as 2027-01-31 nor an age such as 90m, 12h or 7d.`,
  );
}

export async function storesIn({ all }: { all?: boolean }): Promise<RepositoryStore[]> {
  const stores = all ? allStores(storeRoot()) : [RepositoryStore.of(findRepository(process.cwd()))];
  await Promise.all(stores.map(recoverStore));
  return stores;
}

export interface Filters {
  readonly all?: boolean;
  readonly state?: string;
  readonly since?: string;
  readonly before?: string;
  readonly text?: string;
}

function hasText(store: RepositoryStore, { operationId, name, model, touched }: Summary, wanted: string): boolean {
  const folder = store.folder(operationId);
  const holds = (text: Buffer | string | undefined): boolean =>
    text?.toString().toLowerCase().includes(wanted) === true;
  return (
    holds(`${operationId} ${name} ${model}`) ||
    holds(readIfPresent(folder.file("task"))) ||
    subjectsIn(readIfPresent(folder.file("calls")), wanted).some(holds) ||
    (touched !== undefined && changedPathsOf(folder).some(holds))
  );
}

/** A damaged log is reported by whoever shows its row. */
function changedPathsOf(folder: OperationFolder): string[] {
  try {
    return changesOf(readOperation(folder).operation)?.files.map(({ path }) => path) ?? [];
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}

/** Each repository's operations that pass the filters, with live figures for those that are unfinished. */
export async function selectOperations(filters: Filters): Promise<(Listing & { store: RepositoryStore })[]> {
  const states = filters.state
    ?.toLowerCase()
    .split(",")
    .map((state) => state.trim());
  const unknown = states?.find((state) => !STATES.some((known) => known === state));
  if (unknown !== undefined)
    throw new Refusal("invalid_input", `"${unknown}" is no state. Use one of: ${STATES.join(", ")}.`);
  const since = filters.since === undefined ? 0 : parseTime(filters.since);
  const before = filters.before === undefined ? Number.POSITIVE_INFINITY : parseTime(filters.before);
  const text = filters.text?.toLowerCase();

  const reading = (await storesIn(filters)).map(async (store) => {
    const isWanted = (summary: Summary): boolean =>
      (states?.includes(summary.state) ?? true) &&
      summary.requestedAt >= since &&
      summary.requestedAt < before &&
      (!text || hasText(store, summary, text));
    const { summaries, unreadable } = listStore(store);
    const wanted = summaries.filter(isWanted);
    const withFigures = async (summary: Summary): Promise<Summary> => {
      const { tokens, costUsd } = statusAt(await peek(store.folder(summary.operationId)));
      return { ...summary, tokens, costUsd };
    };
    const live = await Promise.all(wanted.filter(({ endedAt }) => endedAt === undefined).map(withFigures));
    return { store, summaries: live.concat(wanted.filter(({ endedAt }) => endedAt !== undefined)), unreadable };
  });
  return Promise.all(reading);
}

/** 0 stands for no limit. */
export function parseLimit(given: string): number {
  if (!/^\d+$/.test(given)) throw new Refusal("invalid_input", `--limit takes a whole number, not "${given}".`);
  return Number(given) || Number.POSITIVE_INFINITY;
}
