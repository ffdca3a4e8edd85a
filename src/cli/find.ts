import { recoverLandings } from "../api/changes/checkout-claim.ts";
import { storeRoot } from "../base/store-root.ts";
import { recover } from "../client/observe.ts";
import type { OperationFolder, RepositoryStore } from "../store/layout.ts";
import { allStores, findFolder } from "../store/read.ts";
import { complain } from "./output.ts";

/** An operation of any repository. Looking changes nothing. */
export function locate(id: string): OperationFolder {
  return findFolder(allStores(storeRoot()), id);
}

/** The same, after giving an owner to whatever in its repository has none. */
export async function locateAndRecover(id: string): Promise<OperationFolder> {
  const folder = locate(id);
  await recoverStore(folder.store);
  return folder;
}

/** Gives an owner to whatever has none, and sees to landings that were cut short. */
export async function recoverStore(store: RepositoryStore): Promise<void> {
  await recover(store);
  for (const note of await recoverLandings(store)) complain(note);
}
