import { readFileSync } from "node:fs";
import { plain } from "../base/plain.ts";
import { observe, peek } from "../client/observe.ts";
import { staleLines } from "../format/changes.ts";
import { peopleLines } from "../format/people.ts";
import { observedOf, recordOf, resultOf } from "../format/record.ts";
import { reopenCommand, sectionLines, sectionsOf } from "../format/show.ts";
import { readCalls } from "../store/calls.ts";
import { readOperation } from "../store/read.ts";
import { dataOf, readResult } from "../store/results.ts";
import { markRead } from "../store/unread.ts";
import { locateAndRecover } from "./find.ts";
import { complain, type Options, paint, print } from "./output.ts";

export async function show(id: string, options: Options): Promise<void> {
  const stored = await peek(await locateAndRecover(id));
  print(
    options,
    () => ({
      ...recordOf(stored),
      toolCalls: readCalls(stored) ?? null,
      people: peopleLines(stored.records),
      reopen: reopenCommand(stored),
      timeline: stored.records.map(({ seq, at, event }) => ({ seq, at, type: event.type })),
    }),
    () => sectionLines(sectionsOf(stored), (title) => paint("bold", title)),
  );
}

/** The records are JSON Lines with or without `--json`. A damaged log is printed as it is, and then refused. */
export async function log(id: string, options: { follow?: boolean }): Promise<void> {
  const folder = await locateAndRecover(id);
  const printLines = (lines: readonly string[]): void =>
    void process.stdout.write(lines.map((line) => `${plain(line)}\n`).join(""));
  if (!options.follow) {
    printLines(readFileSync(folder.file("log.jsonl"), "utf8").split("\n").filter(Boolean));
    readOperation(folder);
    return;
  }
  let printed = 0;
  await observe(folder, ({ records }) => {
    printLines(records.slice(printed).map(({ line }) => line));
    printed = records.length;
    return false;
  });
}

export async function result(id: string, options: Options): Promise<void> {
  const stored = readOperation(await locateAndRecover(id));
  const bytes = readResult(stored);
  markRead(stored.folder);
  const { state, acceptance } = stored.operation;
  if (!options.json && !process.stdout.isTTY) process.stdout.write(bytes);
  else {
    const data = () => ({
      operationId: stored.folder.id,
      state,
      result: resultOf(stored),
      partial: Boolean(acceptance?.partial),
      text: bytes.toString(),
      data: dataOf(stored),
      ...observedOf(stored),
    });
    print(options, data, () => [plain(bytes.toString())]);
  }
  if (!options.json) for (const line of staleLines(stored)) complain(line);
  if (acceptance?.partial)
    process.stderr.write(`pions: this result is partial (${plain(acceptance.partial.reason)}).\n`);
}
