import { randomUUID } from "node:crypto";
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { GuardMessage } from "../pi/messages.ts";
import type { StopCause } from "./continuation-rule.ts";

export const CONTINUATION_TYPE = "pions-continuation";

const PROMPTS: Record<StopCause, string> = {
  length: "Your last message was cut off at the output limit. Go on from exactly where it stopped, repeating nothing.",
  premature: "You stopped without a reply. Carry on with the task, and end with your answer as text.",
  compaction: "The conversation was compacted before the task was done. Carry on with it.",
  transient: "The last request failed with a passing error. Carry on with the task.",
};

const isContinuation = (entry: SessionEntry): boolean =>
  entry.type === "custom_message" && entry.customType === CONTINUATION_TYPE;

/** Makes continuations that the model sees only until their run has settled or a user has spoken. */
export function installNudges(pi: ExtensionAPI): (cause: StopCause) => GuardMessage {
  let run = randomUUID();
  let isFiltering = false;
  // With a `context` handler Pi copies the whole conversation for every request, so there is none until it is needed.
  const filter = (): void => {
    if (isFiltering) return;
    isFiltering = true;
    pi.on("context", ({ messages }) => ({
      messages: messages.filter(
        (message) => message.role !== "custom" || message.customType !== CONTINUATION_TYPE || message.details === run,
      ),
    }));
  };
  const stopInspecting = pi.on("before_agent_start", (_event, { sessionManager }) => {
    stopInspecting();
    if (sessionManager.getEntries().some(isContinuation)) filter();
  });

  const expire = (): void => {
    run = randomUUID();
  };
  pi.on("message_start", ({ message }) => {
    if (message.role === "user") expire();
  });
  pi.on("agent_settled", expire);

  return (cause) => {
    filter();
    return { customType: CONTINUATION_TYPE, content: PROMPTS[cause], display: true, details: run };
  };
}
