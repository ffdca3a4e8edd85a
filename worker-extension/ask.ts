import type { AgentToolResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { MAX_MESSAGE_BYTES } from "../src/operation/limits.ts";
import { toolText } from "../src/pi/messages.ts";
import type { Assignment } from "./assignment.ts";

const ANSWER_WAIT_MS = 10 * 60_000;

const UNANSWERED = toolText(
  "No answer came in 10 minutes. Use your own judgement, and say in your answer what you assumed.",
);
const INTERRUPTED = toolText("The question was interrupted.", true);

export function installAsk(pi: ExtensionAPI, assignment: Assignment): void {
  pi.registerTool({
    name: "ask_caller",
    label: "Ask caller",
    description:
      "Ask the agent that gave you the task one question, and wait for its answer. Only for what you cannot find out or decide.",
    parameters: Type.Object({ question: Type.String({ minLength: 1 }) }),
    executionMode: "sequential",
    async execute(_id, { question }, interrupted) {
      if (Buffer.byteLength(question) > MAX_MESSAGE_BYTES)
        return toolText("The question is longer than 4 KiB. Shorten it.", true);
      if (interrupted?.aborted) return INTERRUPTED;
      const { promise: reply, resolve } = Promise.withResolvers<AgentToolResult<undefined>>();
      const timer = setTimeout(() => resolve(UNANSWERED), ANSWER_WAIT_MS);
      interrupted?.addEventListener("abort", () => resolve(INTERRUPTED), { once: true });
      const close = assignment.openWait({ cause: "question", text: assignment.mask(question) }, (answer) => {
        if (typeof answer === "string") resolve(toolText(answer));
      });
      return reply.finally(() => {
        clearTimeout(timer);
        close();
      });
    },
  });
}
