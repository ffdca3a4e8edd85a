import { once } from "node:events";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Cause } from "../src/operation/events.ts";
import { causeOf } from "../src/operation/events.ts";
import type { Assignment } from "./assignment.ts";

const LAST_WORD_WAIT_MS = 2000;

const QUIT: Cause = causeOf("quit", "A person quit the worker's Pi before it answered.");
const SIGNALLED: readonly [NodeJS.Signals, Cause][] = [
  ["SIGHUP", causeOf("hung_up", "The worker's terminal was closed before it answered.")],
  ["SIGTERM", causeOf("terminated", "Something sent the worker SIGTERM before it answered.")],
];

/** Exits when the owner says so, and tells the owner when Pi is leaving for any other reason. Install it last. */
export function installLeaving(pi: ExtensionAPI, assignment: Assignment): void {
  let exiting = false;
  const listeners = SIGNALLED.map(([name, signalled]) => {
    const listener = (): void => {
      assignment.halt ??= signalled;
    };
    return { name, listener };
  });

  const exitIfDismissed = (): void => {
    if (!assignment.dismissed || exiting) return;
    exiting = true;
    // On this signal Pi aborts the run and shuts the extensions down first. `ctx.shutdown()` waits for the run.
    process.kill(process.pid, "SIGTERM");
  };

  pi.on("session_start", () => {
    for (const { name, listener } of listeners) process.prependListener(name, listener);
    assignment.events.on("change", exitIfDismissed);
    exitIfDismissed();
  });

  pi.on("session_shutdown", async ({ reason }) => {
    assignment.events.removeAllListeners();
    if (reason === "reload") {
      for (const { name, listener } of listeners) process.off(name, listener);
      return assignment.report({ type: "intervened", action: "reload", detail: "" });
    }
    // What is left of Pi's own exit is waiting on the terminal, on a token refresh that only a run can start,
    // and printing the conversation, which only the pane of a failure stays open to show.
    if (assignment.dismissed && assignment.phase !== "working" && !assignment.hasFailed) process.exit(0);
    assignment.settle({ text: "", failure: assignment.halt ?? QUIT });
    const signal = AbortSignal.timeout(LAST_WORD_WAIT_MS);
    while (!assignment.dismissed && !signal.aborted)
      await Promise.allSettled([once(assignment.events, "change", { signal })]);
  });
}
