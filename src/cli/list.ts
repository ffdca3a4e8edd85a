import { listLine, totalsLine, totalsOf } from "../format/list.ts";
import { listIds } from "../store/read.ts";
import { newestFirst, withoutDamaged } from "../store/summaries.ts";
import { troubleOf } from "../store/trouble.ts";
import { complain, EXIT_CODES, type Options, paintState, print } from "./output.ts";
import type { Filters } from "./selection.ts";
import { parseLimit, selectOperations } from "./selection.ts";

export async function list(options: Options & Filters & { limit: string }): Promise<void> {
  const limit = parseLimit(options.limit);
  const listings = await selectOperations(options);
  const summaries = listings.flatMap((listing) => listing.summaries).sort(newestFirst);
  const page = summaries.slice(0, limit);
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
    () => ({
      operations: operations.map(({ touched, records, ...summary }) => summary),
      totals: totalsOf(summaries),
      unreadable,
    }),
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
