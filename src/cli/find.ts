import { storeRoot } from "../base/store-root.ts";
import { recover } from "../client/observe.ts";
import type { OperationFolder } from "../store/layout.ts";
import { allStores, findFolder } from "../store/read.ts";

/** An operation of any repository. Looking changes nothing. */
export function locate(id: string): OperationFolder {
  return findFolder(allStores(storeRoot()), id);
}

/** The same, after giving an owner to whatever in its repository has none. */
export async function locateAndRecover(id: string): Promise<OperationFolder> {
  const folder = locate(id);
  await recover(folder.store);
  return folder;
}
