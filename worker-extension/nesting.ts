import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { installDelegation } from "../src/extension/install.ts";
import { openWork } from "../src/extension/notices/news.ts";
import type { PiSetup } from "../src/pi/setup.ts";
import type { Assignment } from "./assignment.ts";

/** Lets a worker delegate. While it has open work it must not settle: a notice will start its next run. */
export function installNesting(pi: ExtensionAPI, assignment: Assignment, setup: PiSetup): { hasOpenWork(): boolean } {
  const current = installDelegation(pi, () => setup, { id: assignment.folder.id, config: assignment.config });

  pi.on("session_start", () => {
    const session = current();
    if (!session) return;
    session.events.on("spent", (usage) => assignment.collector.childSpent(usage));
    session.events.on("change", () => setImmediate(() => assignment.dispatch({ type: "look" })));

    // A notice must not start a run before the task, after the answer, or against a person's Escape.
    const mustWait = (): boolean => assignment.state.phase !== "working" || assignment.state.isPaused;
    session.notices.holdWhile(mustWait);
    assignment.events.on("change", () => {
      if (!mustWait()) session.notices.deliverSoon();
    });
  });
  pi.on("agent_end", ({ messages }) => {
    const last = messages.at(-1);
    if (last?.role === "assistant" && last.stopReason === "stop" && hasOpenWork())
      assignment.collector.setActivity("waiting for its children");
  });

  const hasOpenWork = (): boolean => {
    const session = current();
    return session !== undefined && openWork(session).length > 0;
  };
  return { hasOpenWork };
}
