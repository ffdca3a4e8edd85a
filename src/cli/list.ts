import { readIfPresent } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import { storeRoot } from "../base/store-root.ts";
import { peek, recover } from "../client/observe.ts";
import { listLine, totalsLine, totalsOf } from "../format/list.ts";
import { statusAt } from "../format/record.ts";
import { findRepository } from "../git/locate.ts";
import { STATES } from "../operation/state.ts";
import { RepositoryStore } from "../store/layout.ts";
import { allStores, listIds } from "../store/read.ts";
import { listStore, newestFirst, type Summary, withoutDamaged } from "../store/summaries.ts";
import { troubleOf } from "../store/trouble.ts";
import { complain, EXIT_CODES, type Options, paintState, print } from "./output.ts";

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
  await Promise.all(stores.map(recover));
  return stores;
}

interface ListOptions extends Options {
  readonly all?: boolean;
  readonly state?: string;
  readonly since?: string;
  readonly before?: string;
  readonly text?: string;
  readonly limit: string;
}

export async function list(options: ListOptions): Promise<void> {
  const states = options.state
    ?.toLowerCase()
    .split(",")
    .map((state) => state.trim());
  const unknown = states?.find((state) => !STATES.some((known) => known === state));
  if (unknown !== undefined)
    throw new Refusal("invalid_input", `"${unknown}" is no state. Use one of: ${STATES.join(", ")}.`);
  if (!/^\d+$/.test(options.limit))
    throw new Refusal("invalid_input", `--limit takes a whole number, not "${options.limit}".`);
  const since = options.since === undefined ? 0 : parseTime(options.since);
  const before = options.before === undefined ? Number.POSITIVE_INFINITY : parseTime(options.before);
  const text = options.text?.toLowerCase();

  const reading = (await storesIn(options)).map(async (store) => {
    const hasText = ({ operationId, name, model }: Summary, wanted: string): boolean =>
      `${operationId} ${name} ${model}`.toLowerCase().includes(wanted) ||
      (readIfPresent(store.folder(operationId).file("task"))?.toString().toLowerCase().includes(wanted) ?? false);
    const isWanted = (summary: Summary): boolean =>
      (states?.includes(summary.state) ?? true) &&
      summary.requestedAt >= since &&
      summary.requestedAt < before &&
      (!text || hasText(summary, text));
    const { summaries, unreadable } = listStore(store);
    const wanted = summaries.filter(isWanted);
    const withFigures = async (summary: Summary): Promise<Summary> => {
      const { tokens, costUsd } = statusAt(await peek(store.folder(summary.operationId)));
      return { ...summary, tokens, costUsd };
    };
    const live = await Promise.all(wanted.filter(({ endedAt }) => endedAt === undefined).map(withFigures));
    return { store, summaries: live.concat(wanted.filter(({ endedAt }) => endedAt !== undefined)), unreadable };
  });
  const listings = await Promise.all(reading);
  const summaries = listings.flatMap((listing) => listing.summaries).sort(newestFirst);
  const page = summaries.slice(0, Number(options.limit) || undefined);
  const onPage = new Set(page);
  const checked = listings.map(({ store, summaries: own }) =>
    withoutDamaged(
      store,
      own.filter((summary) => onPage.has(summary)),
    ),
  );
  const operations = checked.flatMap((listing) => listing.summaries).sort(newestFirst);
  const unreadable = [...listings, ...checked].flatMap((listing) => listing.unreadable);
  const troubles = listings.flatMap(({ store }) =>
    listIds(store.unfinished).flatMap((id) => troubleOf(store.folder(id)) ?? []),
  );
  const hint = summaries.length === 0 && !options.all ? ["--all lists those of every repository."] : [];
  print(
    options,
    () => ({ operations, totals: totalsOf(summaries), unreadable }),
    () => [
      ...operations.map((summary) => listLine(summary, paintState)),
      totalsLine(summaries, operations.length),
      ...hint,
    ],
  );
  for (const { problem } of unreadable) complain(problem);
  for (const trouble of troubles) complain(trouble);
  if (unreadable.length > 0) process.exitCode = EXIT_CODES.fault;
}
