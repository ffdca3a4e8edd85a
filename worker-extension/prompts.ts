import type { GuardMessage } from "../src/pi/messages.ts";
import type { Prompt } from "./core/state.ts";

export const ROLE =
  "You are a worker on a task that another agent delegated. Your last message is returned to it as the whole answer, so make that message complete.";

const FINISH =
  "The person who spoke to you has left, and your caller saw none of that. Finish your task, and end with your whole answer to it.";

export function messageFor(prompt: Prompt): GuardMessage {
  switch (prompt.type) {
    case "messages": {
      const content = prompt.texts.map((text) => `Message from your caller:\n${text}`).join("\n\n");
      return { customType: "pions-message", content, display: true };
    }
    case "wrap_up": {
      const content = `You have reached your limit of ${prompt.limit}. Stop working now, and answer with what you have and what is left to do.`;
      return { customType: "pions-limit", content, display: true };
    }
    case "finish":
      return { customType: "pions-finish", content: FINISH, display: true };
  }
}
