import { cancel } from "../api/cancel.ts";
import { snapshotOf } from "../client/observe.ts";
import { OperationFolder } from "../store/layout.ts";
import { askPi } from "./ask-pi.ts";
import { attend } from "./attend.ts";
import { isFromInput, readText } from "./input.ts";
import { catchInterruption } from "./interruption.ts";
import { printOutcome, tellOwnWorker } from "./outcome.ts";
import { BY, type Options, print } from "./output.ts";
import { findOwnOperation } from "./own-operation.ts";
import { hasPerson } from "./person.ts";

interface RunOptions extends Options {
  readonly profile?: string;
  readonly name?: string;
  readonly key?: string;
  readonly background?: boolean;
  readonly approve?: boolean;
}

export async function run(given: string | undefined, options: RunOptions): Promise<void> {
  const { profile, name, key, approve } = options;
  // extension/requests.ts checks this, and makes the origin and the task of it.
  const input = { task: await readText(given, "task"), profile, name, key };
  const own = findOwnOperation();
  const signal = catchInterruption();
  const { folder: path, reused } = await askPi({ own, cwd: process.cwd(), approve, signal }, { type: "start", input });
  const folder = OperationFolder.at(path);
  if (options.background && !signal.aborted) {
    const data = () => ({ operationId: folder.id, state: snapshotOf(folder).operation.state, reused });
    return print(options, data, () => [folder.id]);
  }

  const outsideWorker = hasPerson(isFromInput(given)) ? "person" : "nobody";
  const attended = await attend([folder], own ? "worker" : outsideWorker, signal);
  const snapshot = attended ?? (await cancel(folder, `${BY}, which got ${signal.reason}`));
  await tellOwnWorker(own, snapshot);
  printOutcome(snapshot, options, { reused });
}
