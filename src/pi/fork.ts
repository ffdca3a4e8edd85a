import { convertToLlm, type ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import { ensureSessionFile } from "./session-file.ts";

const BACKGROUND =
  "The conversation above is a copy of your caller's, and only background. What was asked in it is your caller's business. Your own task follows.";

/** Writes the conversation as the caller's model sees it, up to the message that holds the call, to a new session. */
export function copyConversation(from: ExtensionContext["sessionManager"], path: string, cwd: string): void {
  const messages = convertToLlm(from.buildSessionProjection().messages);
  const answered = new Set(messages.flatMap((message) => (message.role === "toolResult" ? message.toolCallId : [])));
  const last = messages.findLast((message) => message.role === "assistant");
  const isCalling = last?.content.some((part) => part.type === "toolCall" && !answered.has(part.id));
  ensureSessionFile(path);
  const copy = SessionManager.open(path, undefined, cwd);
  for (const message of last && isCalling ? messages.slice(0, messages.indexOf(last)) : messages) {
    if (message.role !== "system") copy.appendMessage(message);
  }
  copy.appendCustomMessageEntry("pions-fork", BACKGROUND, true);
}
