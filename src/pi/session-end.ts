import { registerSessionResourceCleanup } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { orLog } from "../base/diagnostics.ts";

/**
 * Calls `listener` when a session ends. A program that embeds Pi may dispose of one without `session_shutdown`, and
 * then `pi` and `ctx` throw already.
 */
export function onSessionEnd(pi: ExtensionAPI, listener: () => void | Promise<void>): void {
  let unregister: (() => void) | undefined;
  const end = async (): Promise<void> => {
    unregister?.();
    unregister = undefined;
    await listener();
  };
  const watch = (_event: unknown, { sessionManager }: ExtensionContext): void => {
    unregister ??= registerSessionResourceCleanup((disposedId) => {
      if (disposedId === sessionManager.getSessionId()) void orLog("close a disposed session", end());
    });
  };
  pi.on("session_start", watch);
  // Guards are installed while the session starts, too late for that event.
  pi.on("agent_start", watch);
  pi.on("session_shutdown", end);
}
