import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import { attend } from "./attend.ts";
import { locate } from "./find.ts";
import { catchInterruption } from "./interruption.ts";
import { printOutcome, tellOwnWorker } from "./outcome.ts";
import type { Options } from "./output.ts";
import { checkNotOwn, findOwnOperation } from "./own-operation.ts";
import { hasPerson } from "./person.ts";

/** About the longest that a timer can be set for. */
const MAX_TIMEOUT_SECONDS = 2_000_000;

function timeoutOf(given: string): AbortSignal {
  const seconds = Number(given);
  if (seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS) return AbortSignal.timeout(Math.ceil(seconds * 1000));
  const rule = `a number of seconds above 0 and up to ${MAX_TIMEOUT_SECONDS}`;
  throw new Refusal("invalid_input", `--timeout takes ${rule}, not "${oneLine(given, 40)}".`);
}

export async function waitCommand(
  ids: readonly [string, ...string[]],
  options: Options & { readonly timeout?: string },
): Promise<void> {
  const timeout = options.timeout === undefined ? [] : [timeoutOf(options.timeout)];
  const folders = [...new Map(ids.map(locate).map((folder) => [folder.id, folder])).values()];
  const own = findOwnOperation();
  for (const { id } of folders) checkNotOwn(own, id);

  const outsideWorker = hasPerson(false) ? "person" : "script";
  const signal = AbortSignal.any([catchInterruption(), ...timeout]);
  const snapshot = (await attend(folders, own ? "worker" : outsideWorker, signal)) ?? snapshotOf(locate(ids[0]));
  await tellOwnWorker(own, snapshot);
  printOutcome(snapshot, options);
}
