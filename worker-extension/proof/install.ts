import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { toolText } from "../../src/pi/messages.ts";
import type { Start } from "../../src/protocol/messages.ts";
import type { Assignment } from "../assignment.ts";
import type { Reminders } from "../requirements.ts";
import { endRun, runCheck } from "./check.ts";
import { installCheckCall } from "./check-call.ts";
import { installTypedAnswer } from "./typed-answer.ts";

/** Holds the answer to its schema and its check. `mayRemind` is false while the worker's answer is not due. */
export function installProof(
  pi: ExtensionAPI,
  assignment: Assignment,
  { check, schema }: Start,
  reminders: Reminders,
  mayRemind: () => boolean,
): void {
  const { answer, proof } = assignment;
  const isFinal = (): boolean => mayRemind() && assignment.state.inbox.length === 0 && !reminders.isDue();
  if (check !== undefined) installCheckCall(pi, assignment, check, () => isFinal() && (!schema || answer.hasData));
  if (!schema) return;
  installTypedAnswer(pi, assignment, schema, mayRemind, async (ctx, onUpdate) => {
    const reminder = mayRemind() ? reminders.take() : undefined;
    if (reminder) return toolText(`Your answer is recorded. ${reminder.content}`);
    const isCheckDue = check !== undefined && isFinal() && !proof.hasPassed && !proof.failure;
    return isCheckDue ? runCheck(pi, ctx, assignment, check, onUpdate) : endRun(assignment, "Your answer is recorded.");
  });
}
