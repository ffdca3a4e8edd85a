import { constants } from "node:os";
import { SIGNALLED_STATUS } from "../base/signals.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Aborts at the first Ctrl+C, kill or hang-up, whose status the command then exits with. A second one ends it. */
export function catchInterruption(): AbortSignal {
  const interruption = new AbortController();
  for (const name of SIGNALS) {
    process.once(name, () => {
      interruption.abort(name);
      process.once("exit", () => {
        process.exitCode = SIGNALLED_STATUS + constants.signals[name];
      });
    });
  }
  return interruption.signal;
}
