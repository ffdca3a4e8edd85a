import { existsSync } from "node:fs";
import { orLog } from "../base/diagnostics.ts";
import { count } from "../base/figures.ts";
import { shortId } from "../base/ids.ts";
import { withLease } from "../base/lease.ts";
import { Refusal } from "../base/refusal.ts";
import { dropRefs } from "../git/index.ts";
import { isolationOf } from "../operation/configuration.ts";
import { withClaim } from "../owner/ended.ts";
import { closeWorkspace } from "../owner/workspace.ts";
import { probe } from "../process/identity.ts";
import { removeFolder } from "../store/drafts.ts";
import { readPlacement } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { dropFromIndex, listStore } from "../store/summaries.ts";
import { isUnread, markRead } from "../store/unread.ts";
import { confirmRemoval } from "./confirm.ts";
import { locateAndRecover } from "./find.ts";
import { complain, type Options, print } from "./output.ts";
import { refuseInWorker } from "./own-operation.ts";
import { parseTime, storesIn } from "./selection.ts";

const MAX_NAMED = 10;

interface RemoveOptions extends Options {
  readonly before?: string;
  readonly all?: boolean;
  readonly yes?: boolean;
}

/** Undefined for a damaged log, which can be removed as long as its worker is gone. */
function checkEnded(folder: OperationFolder): Stored | undefined {
  let stored: Stored | undefined;
  try {
    stored = readOperation(folder);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "corrupt")) throw error;
  }
  if (stored?.operation.landing)
    throw new Refusal("forbidden", `Operation ${folder.id} is being landed. Try again afterwards.`);
  const worker = readPlacement(folder)?.worker;
  if (stored ? stored.operation.end : !worker || probe(worker) === "gone") return stored;
  throw new Refusal("forbidden", `Operation ${folder.id} is unfinished. Wait for it to end, or cancel it.`);
}

async function select(id: string | undefined, options: RemoveOptions): Promise<OperationFolder[]> {
  if ((id === undefined) === (options.before === undefined))
    throw new Refusal("invalid_input", "Give either an id or --before <date>.");
  if (id !== undefined) {
    const folder = await locateAndRecover(id);
    checkEnded(folder);
    return [folder];
  }
  const before = parseTime(options.before ?? "");
  return (await storesIn(options)).flatMap((store) =>
    listStore(store)
      .summaries.filter(({ endedAt }) => endedAt !== undefined && endedAt < before)
      .map(({ operationId }) => store.folder(operationId)),
  );
}

/** Its snapshots hold the user's untracked files. */
async function dropSnapshots({ folder, operation }: Stored): Promise<void> {
  const isolation = isolationOf(operation.request.resolved);
  if (!isolation || !existsSync(isolation.checkout)) return;
  await orLog("drop an operation's snapshots", dropRefs({ cwd: isolation.checkout }, folder.id));
}

export async function remove(id: string | undefined, options: RemoveOptions): Promise<void> {
  refuseInWorker("removing");
  const folders = await select(id, options);
  const unread = folders.filter((folder) => isUnread(folder) && existsSync(folder.file("result")));
  if (unread.length > 0) {
    const named = unread.slice(0, MAX_NAMED).map(({ id: unreadId }) => shortId(unreadId));
    complain(
      `Nobody has read ${count(unread.length, "result")} of these: ${named.join(", ")}${unread.length > MAX_NAMED ? ", …" : ""}`,
    );
  }
  if (folders.length > 0 && !options.yes)
    await confirmRemoval(`Delete the record, task and result of ${count(folders.length, "operation")} for good?`);
  for (const folder of folders) {
    await withClaim(folder, async () => {
      const stored = checkEnded(folder);
      await closeWorkspace(folder);
      if (stored) await dropSnapshots(stored);
      markRead(folder);
      removeFolder(folder, stored?.operation.request.caller.sessionId);
    });
  }
  for (const store of new Set(folders.map((folder) => folder.store))) {
    await withLease(store.summaries, undefined, () => dropFromIndex(store));
  }
  print(
    options,
    () => ({ removed: folders.map((folder) => folder.id) }),
    () => [`Removed ${count(folders.length, "operation")}. Workers' Pi sessions and worktrees are kept.`],
  );
}
