import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Assignment } from "./assignment.ts";

/** Takes keys out of a provider's error before the session, the screen or the record has it. Install it early. */
export function installMasking(pi: ExtensionAPI, assignment: Assignment): void {
  pi.on("message_end", async ({ message }, { modelRegistry }) => {
    if (message.role !== "assistant" || message.stopReason !== "error" || !message.errorMessage) return undefined;
    // The key may have come from a command or from a refresh of a login, and then no file had it at the start.
    assignment.learnSecret((await modelRegistry.getApiKeyForProvider(message.provider)) ?? "");
    const errorMessage = assignment.mask(message.errorMessage);
    return errorMessage === message.errorMessage ? undefined : { message: { ...message, errorMessage } };
  });
}
