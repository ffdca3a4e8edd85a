// What was on a worker's screen explains an end that nothing else does. Its launcher saves that, because only the
// launcher still has the caller's environment, and so knows which secrets to mask.

import type { Environment } from "../base/environment.ts";
import { createOnce, unlessMissing } from "../base/files.ts";
import { maskOf } from "../base/secrets.ts";
import { planStop } from "../operation/stop-policy.ts";
import { knownSecrets } from "../pi/credentials.ts";
import type { OperationFolder } from "../store/layout.ts";
import { readLog } from "../store/read.ts";

/** In a launcher, once the worker has exited. A discarded draft has no folder to save it in. */
export async function saveLastOutput(
  folder: OperationFolder,
  environment: Environment,
  readScreen: () => Promise<string>,
): Promise<void> {
  const { operation } = readLog(folder);
  if (operation && (operation.end || !planStop(operation, true).needsLastOutput)) return;
  const screen = maskOf(knownSecrets(environment))(await readScreen());
  unlessMissing(() => createOnce(folder.file("output"), screen));
}
