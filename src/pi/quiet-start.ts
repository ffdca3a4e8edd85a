import { afterTerminalStart } from "./internals.ts";

/** `--offline` sets these, and every command would inherit them. */
export const OFFLINE_VARIABLES = ["PI_OFFLINE", "PI_SKIP_VERSION_CHECK"];

/**
 * Keeps a Pi that was started with `--offline` so only while it makes its own start-up requests: for downloads before
 * its session starts, and for updates right after. Gives the function to call first at `session_start`.
 */
export function offlineOnlyAtStart(callersValues: Readonly<Record<string, string>>): () => void {
  const restore = (): void => {
    for (const name of OFFLINE_VARIABLES) delete process.env[name];
    Object.assign(process.env, callersValues);
  };
  afterTerminalStart(() => {
    for (const name of OFFLINE_VARIABLES) process.env[name] = "1";
    process.nextTick(restore);
  });
  return restore;
}
