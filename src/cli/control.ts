import { cancel } from "../api/cancel.ts";
import { close } from "../api/close.ts";
import { plain } from "../base/plain.ts";
import { closedText, outcomeText } from "../format/outcome.ts";
import { recordOf } from "../format/record.ts";
import { readOperation } from "../store/read.ts";
import { locateAndRecover } from "./find.ts";
import { BY, EXIT_CODES, type Options, print } from "./output.ts";

export async function cancelCommand(id: string, options: Options): Promise<void> {
  const ended = await cancel(await locateAndRecover(id), BY);
  print(
    options,
    () => recordOf(ended),
    () => [plain(outcomeText(ended))],
  );
  if (ended.operation.state === "unknown") process.exitCode = EXIT_CODES.fault;
}

export async function closeCommand(id: string, options: Options & { force?: boolean }): Promise<void> {
  const closed = await close(readOperation(await locateAndRecover(id)), BY, options.force ?? false);
  print(
    options,
    () => recordOf(closed),
    () => [closedText(closed)],
  );
}
