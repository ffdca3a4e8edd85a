import { count, dollars, tokens } from "../base/figures.ts";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { totalsLine, totalsOf } from "../format/list.ts";
import type { RepositoryStore } from "../store/layout.ts";
import { readIfRequested } from "../store/read.ts";
import type { Summary } from "../store/summaries.ts";
import { complain, EXIT_CODES, type Options, print } from "./output.ts";
import { type Filters, selectOperations } from "./selection.ts";

const GROUPINGS = ["model", "profile", "day", "repository"] as const;

function keyMaker(
  by: (typeof GROUPINGS)[number],
  store: RepositoryStore,
  newest: Summary,
): (summary: Summary) => string {
  if (by === "model") return ({ model }) => model;
  if (by === "profile") return ({ profile }) => profile ?? "(none)";
  if (by === "day") return ({ requestedAt }) => new Date(requestedAt).toISOString().slice(0, 10);
  const repository = readIfRequested(store.folder(newest.operationId))?.operation.request.caller.repository;
  return () => repository ?? store.path;
}

/** A summary has only what its own worker spent, so nested work counts once, under the child. */
export async function costCommand(options: Options & Filters & { by: string }): Promise<void> {
  const by = GROUPINGS.find((known) => known === options.by.toLowerCase());
  if (!by) throw new Refusal("invalid_input", `--by takes one of ${GROUPINGS.join(", ")}, not "${options.by}".`);
  const listings = await selectOperations(options);
  const members = new Map<string, Summary[]>();
  for (const { store, summaries } of listings) {
    const [newest] = summaries;
    if (!newest) continue;
    for (const [key, group] of Map.groupBy(summaries, keyMaker(by, store, newest)))
      members.set(key, group.concat(members.get(key) ?? []));
  }
  const groups = [...members].map(([key, summaries]) => ({ key, ...totalsOf(summaries) }));
  groups.sort((a, b) => (by === "day" ? b.key.localeCompare(a.key) : b.costUsd - a.costUsd || b.tokens - a.tokens));
  const all = listings.flatMap(({ summaries }) => summaries);
  const unreadable = listings.flatMap((listing) => listing.unreadable);
  const lineOf = (group: (typeof groups)[number]): string =>
    [
      dollars(group.costUsd).padStart(9),
      tokens(group.tokens).padStart(11),
      count(group.operations, "operation").padStart(17),
      oneLine(group.key, 200),
    ].join("  ");
  print(
    options,
    () => ({ by, groups, totals: totalsOf(all), unreadable }),
    () => [...groups.map(lineOf), totalsLine(all, all.length)],
  );
  for (const { problem } of unreadable) complain(problem);
  if (unreadable.length > 0) process.exitCode = EXIT_CODES.fault;
}
