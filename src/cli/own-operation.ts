import * as v from "valibot";
import { shortId } from "../base/ids.ts";
import { Refusal } from "../base/refusal.ts";
import { storeRoot } from "../base/store-root.ts";
import { MARKER } from "../process/descendants.ts";
import { limitFor } from "../process/limit-mark.ts";
import { processTable } from "../process/table.ts";
import { allStores, listIds, readIfRequested, type Stored } from "../store/read.ts";

/** The operation whose worker runs this command, if one does. Its limit gives it away when its variable is gone. */
export function findOwnOperation(): Stored | undefined {
  const mark = process.env[MARKER];
  // Watches and the guards of a person's own Pi put marks there that are no operation's id.
  const named = v.is(v.pipe(v.string(), v.uuid()), mark) ? mark : undefined;
  const limit = processTable.lockLimit(process.pid);
  const folder = allStores(storeRoot())
    .flatMap((store) => listIds(store.unfinished).map((id) => store.folder(id)))
    .find(({ id }) => (named ? id === named : limitFor(id) === limit));
  if (!folder && !named) return undefined;
  const own = folder && readIfRequested(folder);
  if (own?.operation.worker && !own.operation.end) return own;
  const id = shortId(folder?.id ?? named ?? "");
  throw new Refusal("forbidden", `This shell comes from operation ${id}, as ${MARKER} says, and that is not running.`);
}

/** Refuses a wait that could never end. */
export function checkNotOwn(own: Stored | undefined, operationId: string): void {
  if (operationId !== own?.folder.id && !own?.operation.request.resolved.ancestors.includes(operationId)) return;
  throw new Refusal("forbidden", `Operation ${operationId} is the worker that runs this command, or one above it.`);
}

/** For what only a person may do, such as `removing`. */
export function refuseInWorker(deed: string): void {
  if (!findOwnOperation()) return;
  throw new Refusal("forbidden", `This command acts as the worker that runs it, and ${deed} is for a person.`);
}
