import { orLog } from "../base/diagnostics.ts";
import { plain } from "../base/plain.ts";
import type { Snapshot } from "../client/owned-here.ts";
import { outcomeData } from "../format/answer.ts";
import { outcomeText } from "../format/outcome.ts";
import { recordOf } from "../format/record.ts";
import { mayDelegate } from "../operation/configuration.ts";
import type { Operation } from "../operation/state.ts";
import type { Stored } from "../store/read.ts";
import { markRead } from "../store/unread.ts";
import { askWorker } from "./ask-pi.ts";
import { complain, EXIT_CODES, type Options, print } from "./output.ts";

function exitCodeOf({ state, end }: Operation): number {
  if (state === "completed") return 0;
  if (state === "unknown") return EXIT_CODES.fault;
  return end ? EXIT_CODES.not_completed : EXIT_CODES.unfinished;
}

/** What `run` and `wait` end with: the answer on standard output, why there is none on standard error, and the exit code. */
export function printOutcome(
  snapshot: Snapshot,
  options: Options,
  more: { reused?: boolean; landing?: object; error?: string } = {},
): void {
  const { folder, operation } = snapshot;
  const data = outcomeData(snapshot);
  process.exitCode = exitCodeOf(operation);
  if (operation.end) markRead(folder);
  if (options.json) {
    const record = () => ({ ...recordOf(snapshot), ...data, ...more });
    return print(options, record, () => []);
  }
  if (data.text !== undefined) process.stdout.write(process.stdout.isTTY ? `${plain(data.text)}\n` : data.text);
  if (more.reused && process.stderr.isTTY) complain(`The key gave operation ${folder.id}, which was there already.`);
  // A script that sends only the answer on is still told where the work is, and whether the answer is stale.
  const isWorthTelling =
    operation.state !== "completed" ||
    data.stale ||
    operation.strayed.length > 0 ||
    (operation.end?.work && !more.landing);
  if (isWorthTelling)
    complain(
      outcomeText(snapshot)
        .replace("pions_send", "`pions send`")
        .replace("pions_changes", "`pions diff` and `pions land`"),
    );
}

/** Spares the worker that runs this command a notice of the end that was just printed. */
export async function tellOwnWorker(own: Stored | undefined, { folder, operation }: Snapshot): Promise<void> {
  if (!own || !operation.end || !mayDelegate(own.operation.request.resolved)) return;
  await orLog("tell a worker what its command printed", askWorker(own, { type: "told", operationId: folder.id }));
}
