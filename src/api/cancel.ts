import type { Snapshot } from "../client/owned-here.ts";
import { requestCancel } from "../client/requests.ts";
import type { OperationFolder } from "../store/layout.ts";

/** Stops an operation and all that it started. Gives it once it has ended, by this cancel or otherwise. */
export function cancel(folder: OperationFolder, by: string): Promise<Snapshot> {
  return requestCancel(folder, by);
}
