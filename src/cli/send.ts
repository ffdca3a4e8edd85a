import { existsSync } from "node:fs";
import { snapshotOf } from "../client/observe.ts";
import { OperationFolder } from "../store/layout.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { askPi } from "./ask-pi.ts";
import { locateAndRecover } from "./find.ts";
import { readText } from "./input.ts";
import { catchInterruption } from "./interruption.ts";
import { BY, complain, type Options, print } from "./output.ts";
import { findOwnOperation } from "./own-operation.ts";

/** A follow-up gets the gates and the trust of its thread's folder, wherever the command is run. */
function folderOfThread({ operation: { request } }: Stored): string {
  const { cwd, worktree } = request.resolved;
  return [worktree ? [] : cwd, request.caller.repository].flat().find(existsSync) ?? process.cwd();
}

export async function sendCommand(
  id: string,
  given: string | undefined,
  options: Options & { readonly approve?: boolean; readonly model?: string },
): Promise<void> {
  const stored = readOperation(await locateAndRecover(id));
  const input = { operationId: stored.folder.id, model: options.model, message: await readText(given, "message") };
  const own = findOwnOperation();
  const asker = { own, cwd: folderOfThread(stored), approve: options.approve, signal: catchInterruption() };
  const { folder: path, sent, note } = await askPi(asker, { type: "send", input, by: BY });
  const folder = OperationFolder.at(path);
  print(
    options,
    () => ({ operationId: folder.id, state: snapshotOf(folder).operation.state, sent }),
    () => [folder.id],
  );
  if (note && process.stderr.isTTY) complain(note);
}
