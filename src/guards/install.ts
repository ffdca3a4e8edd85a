import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { GuardSettings } from "../config/guard-settings.ts";
import type { Cause } from "../operation/events.ts";
import { installCompaction } from "./compaction.ts";
import { installContinuation } from "./continuation.ts";
import { installLoops } from "./loops.ts";
import { installShellTimeout } from "./shell-timeout.ts";

/** What differs between guarding a worker and guarding a person's own session. */
export interface Guarded {
  readonly settings: GuardSettings;
  /** False while the agent has a good reason to rest, such as waiting for a child. */
  mayContinue(): boolean;
  acted(guard: string, action: string): void;
  /** Says in a few words what the agent is waiting for. */
  shows?(activity: string): void;
  /** The last message was cut, and the next one will go on from it. */
  continuesAnswer?(): void;
  /** The guards were busy and will start no run after all. */
  rested(): void;
  /** Steering has not helped. A worker fails; a person is warned. */
  giveUp(cause: Cause): void;
}

/** `isBusy` is true while a guard is between two runs, compacting, and the task is not over. */
export function installGuards(pi: ExtensionAPI, guarded: Guarded): { isBusy(): boolean } {
  const { loops, shellTimeout } = guarded.settings;
  if (loops.enabled) installLoops(pi, guarded);
  if (shellTimeout.enabled && shellTimeout.seconds > 0) installShellTimeout(pi, guarded);
  const fallback = installCompaction(pi, guarded);
  return installContinuation(pi, guarded, fallback);
}
