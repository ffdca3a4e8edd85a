import { recover } from "../owner/client.ts";
import { type Folder, stateFolder } from "../store/layout.ts";
import { allStores, findFolder } from "../store/read.ts";

/** An operation of any repository. Looking changes nothing. */
export function locate(id: string): Folder {
  return findFolder(allStores(stateFolder()), id);
}

/** The same, after giving an owner to whatever in its repository has none. */
export async function locateAndRecover(id: string): Promise<Folder> {
  const folder = locate(id);
  await recover(folder.store);
  return folder;
}
