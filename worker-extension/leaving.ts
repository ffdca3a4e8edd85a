import { isatty } from "node:tty";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { nextEvent } from "../src/base/waiting.ts";
import { causeOf } from "../src/operation/events.ts";
import type { Assignment } from "./assignment.ts";

const LAST_WORD_WAIT_MS = 2000;

const QUIT = causeOf("quit", "A person quit the worker's Pi before it answered.");
const HUNG_UP = causeOf("hung_up", "The worker's terminal was closed before it answered.");
const TERMINATED = causeOf("terminated", "Something sent the worker SIGTERM before it answered.");

/** Tells the owner when Pi is leaving for any other reason than that the owner said so. Install it last. */
export function installLeaving(pi: ExtensionAPI, assignment: Assignment): void {
  let cause = QUIT;
  const onHangUp = (): void => {
    cause = HUNG_UP;
  };
  const onTerminate = (): void => {
    // A pane that closes sends both signals, and the first says what happened.
    if (cause === QUIT) cause = TERMINATED;
  };

  pi.on("session_start", () => {
    process.prependListener("SIGHUP", onHangUp);
    process.prependListener("SIGTERM", onTerminate);
  });

  pi.on("session_shutdown", async ({ reason }) => {
    assignment.events.removeAllListeners();
    if (reason === "reload") {
      process.off("SIGHUP", onHangUp).off("SIGTERM", onTerminate);
      return assignment.note({ type: "intervened", action: "reload", detail: "" });
    }
    // What is left of Pi's own exit is waiting on the terminal, on a token refresh that only a run can start,
    // and printing the conversation, which only the pane of a failure stays open to show.
    const { exit, phase } = assignment.state;
    if (exit && phase !== "working" && !assignment.hasFailed) process.exit(0);
    // Pi may notice that its terminal is gone before the signal for that arrives.
    assignment.dispatch({ type: "fail", cause: isatty(0) ? cause : HUNG_UP });
    const signal = AbortSignal.timeout(LAST_WORD_WAIT_MS);
    while (!assignment.state.exit && !signal.aborted) await nextEvent(assignment.events, "change", signal);
  });
}
