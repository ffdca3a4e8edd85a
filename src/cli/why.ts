import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Change, whoChanged } from "../audit/why.ts";
import { realPathOf } from "../base/file-state.ts";
import { shortId } from "../base/ids.ts";
import { oneLine, plain } from "../base/plain.ts";
import { checkOf, checkWords } from "../format/facts.ts";
import { peopleLines } from "../format/people.ts";
import { findCheckout, findRepository } from "../git/locate.ts";
import { modelLabel } from "../operation/configuration.ts";
import { RepositoryStore } from "../store/layout.ts";
import { taskStart, timesOf } from "../store/read.ts";
import { recoverStore } from "./find.ts";
import { complain, EXIT_CODES, type Options, paint, print } from "./output.ts";
import { parseLimit } from "./selection.ts";

const TASK_BYTES = 400;
const WHERE = {
  checkout: "in the checkout",
  overlapped: "in the checkout, while another operation ran there too",
  landed: "in a worktree, and landed",
  unlanded: "in a worktree, and not landed",
  discarded: "in a worktree, and discarded",
};

function entryOf({ stored, status, where }: Change) {
  const { folder, operation, records } = stored;
  return {
    operationId: folder.id,
    state: operation.state,
    requestedAt: new Date(timesOf(stored).requestedAt).toISOString(),
    status,
    where,
    task: taskStart(folder, TASK_BYTES),
    model: modelLabel(operation.request.resolved.model),
    check: checkOf(operation),
    people: peopleLines(records),
  };
}

function linesOf({
  operationId,
  requestedAt,
  state,
  status,
  where,
  task,
  model,
  check,
  people,
}: ReturnType<typeof entryOf>): string[] {
  const checked = check ? `${checkWords(check)}: ${oneLine(check.command, 100)}` : "no check";
  const details = [oneLine(task, 160), `${oneLine(model, 80)} · ${state} · ${checked}`, ...people];
  return [
    `${paint("bold", shortId(operationId))}  ${requestedAt}  ${status} ${WHERE[where]}`,
    ...details.map((line) => `  ${line}`),
  ];
}

export async function whyCommand(given: string, options: Options & { limit: string }): Promise<void> {
  const limit = parseLimit(options.limit);
  const file = join(realPathOf(dirname(resolve(given))), basename(resolve(given)));
  const checkout = findCheckout(dirname(file));
  const store = RepositoryStore.of(findRepository(checkout ?? process.cwd()));
  await recoverStore(store);
  const { changes, problems } = await whoChanged(store, file, limit);
  const operations = changes.map(entryOf);
  const none = `No operation on record changed ${plain(given)}${existsSync(file) ? "" : ", and there is no such file"}.`;
  const more = operations.length === limit ? ["There may be older ones. --limit 0 shows all."] : [];
  print(
    options,
    () => ({ file, operations }),
    () => (operations.length > 0 ? [...operations.flatMap(linesOf), ...more] : [none]),
  );
  for (const problem of problems) complain(problem);
  if (problems.length > 0) process.exitCode = EXIT_CODES.fault;
}
