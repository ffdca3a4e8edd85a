import { plain } from "../base/plain.ts";
import { cancelOperation } from "../client/observe.ts";
import { outcomeText } from "../format/outcome.ts";
import { recordOf } from "../format/record.ts";
import { closeThread } from "../owner/threads.ts";
import { readOperation } from "../store/read.ts";
import { locateAndRecover } from "./find.ts";
import { EXIT_CODES, type Options, print } from "./output.ts";

const BY = `the pions command (user ${process.getuid?.()}, pid ${process.pid})`;

export async function cancel(id: string, options: Options): Promise<void> {
  const ended = await cancelOperation(await locateAndRecover(id), BY);
  print(
    options,
    () => recordOf(ended),
    () => [plain(outcomeText(ended))],
  );
  if (ended.operation.state === "unknown") process.exitCode = EXIT_CODES.fault;
}

export async function close(id: string, options: Options & { force?: boolean }): Promise<void> {
  const closed = await closeThread(readOperation(await locateAndRecover(id)), BY, options.force ?? false);
  print(
    options,
    () => recordOf(closed),
    () => [`The thread of operation ${closed.folder.id} is closed.`],
  );
}
