import { once } from "node:events";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { MAX_MESSAGE_BYTES } from "../src/operation/limits.ts";
import { toolText } from "../src/pi/messages.ts";
import type { Assignment } from "./assignment.ts";

const ANSWER_WAIT_MS = 10 * 60_000;

export function installAsk(pi: ExtensionAPI, assignment: Assignment): void {
  const takeAnswer = (): string | undefined =>
    assignment.deliver(assignment.inbox.filter(({ answersQuestion }) => answersQuestion).slice(0, 1))[0];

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
      const late = new AbortController();
      const timer = setTimeout(() => late.abort(), ANSWER_WAIT_MS);
      const signal = AbortSignal.any([late.signal, ...(interrupted ? [interrupted] : [])]);
      assignment.setBlock("question", question);
      let answer: string | undefined;
      while (answer === undefined && !signal.aborted) {
        await Promise.allSettled([once(assignment.events, "change", { signal })]);
        answer = takeAnswer();
      }
      clearTimeout(timer);
      assignment.setBlock("question");
      if (answer !== undefined) return toolText(answer);
      if (!late.signal.aborted) return toolText("The question was interrupted.", true);
      return toolText("No answer came in 10 minutes. Use your own judgement, and say in your answer what you assumed.");
    },
  });
}
