import { cancel } from "../api/cancel.ts";
import { Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import { OperationFolder } from "../store/layout.ts";
import { askPi } from "./ask-pi.ts";
import { attend } from "./attend.ts";
import { isFromInput, readSchema, readText } from "./input.ts";
import { catchInterruption } from "./interruption.ts";
import { printOutcome, tellOwnWorker } from "./outcome.ts";
import { BY, EXIT_CODES, type Options, print } from "./output.ts";
import { findOwnOperation } from "./own-operation.ts";
import { hasPerson } from "./person.ts";

interface RunOptions extends Options {
  readonly profile?: string;
  readonly name?: string;
  readonly model?: string;
  readonly worktree?: boolean;
  readonly from?: string;
  readonly check?: string;
  readonly schema?: string;
  readonly land?: boolean;
  readonly key?: string;
  readonly background?: boolean;
  readonly approve?: boolean;
}

function checkLandable({ land, background, worktree, from, profile }: RunOptions): void {
  if (land && background)
    throw new Refusal("invalid_input", "--land waits for the end, so it cannot go with --background.");
  if (land && !worktree && from === undefined && profile === undefined) {
    throw new Refusal("invalid_input", "--land needs --worktree. Without one, the worker edits the checkout itself.");
  }
}

export async function run(given: string | undefined, options: RunOptions): Promise<void> {
  const { profile, model, worktree, from, check, name, key, approve } = options;
  checkLandable(options);
  const schema = options.schema === undefined ? undefined : readSchema(options.schema);
  // extension/requests.ts checks this, and makes the origin and the task of it.
  const input = { task: await readText(given, "task"), profile, model, worktree, from, check, schema, name, key };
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
  const isLanding = options.land && snapshot.operation.state === "completed";
  if (!isLanding) return printOutcome(snapshot, options, { reused });
  const { landForRun } = await import("./changes.ts");
  const landing = await landForRun(folder, check);
  printOutcome(snapshotOf(folder), options, { reused, ...landing });
  if (landing.error) process.exitCode = EXIT_CODES.forbidden;
}
