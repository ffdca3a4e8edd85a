// A tool can call `bash` only from inside another tool. So Pions adds a call of its own to the model's last message.
// Some providers refuse a call that they did not sign, so the model is never shown that call.
import { randomUUID } from "node:crypto";
import type { ContextEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { CHECK_TOOL, WORKER_TOOLS } from "../../src/operation/configuration.ts";
import { causeOf } from "../../src/operation/events.ts";
import { toolText } from "../../src/pi/messages.ts";
import type { Assignment } from "../assignment.ts";
import { runCheck } from "./check.ts";

type Messages = ContextEvent["messages"];

/** The conversation as a provider gets it: with no call of the check, and each failure as a plain message. */
export function withoutCheckCalls(messages: Messages): Messages {
  return messages.flatMap((message): Messages => {
    if (message.role === "toolResult" && message.toolName === CHECK_TOOL) {
      const { content, timestamp, isError } = message;
      return isError ? [{ role: "custom", customType: "pions-check", content, display: true, timestamp }] : [];
    }
    if (message.role !== "assistant") return [message];
    return [
      { ...message, content: message.content.filter((part) => part.type !== "toolCall" || part.name !== CHECK_TOOL) },
    ];
  });
}

/** Install it after whatever reads the model's messages, so that those see them as the model wrote them. */
export function installCheckCall(
  pi: ExtensionAPI,
  assignment: Assignment,
  command: string,
  isFinal: () => boolean,
): void {
  const { proof, answer } = assignment;
  let awaitedId: string | undefined;

  pi.registerTool({
    name: CHECK_TOOL,
    label: "Check",
    description: "Runs the task's check. Only Pions calls this.",
    exposure: "model-only",
    parameters: Type.Object({ command: Type.String() }),
    prepareLoadout: () => ({ hiddenDeclarations: [CHECK_TOOL] }),
    async execute(id, _params, _signal, onUpdate, ctx) {
      if (id !== awaitedId) return toolText("The check runs by itself once you have answered.", true);
      awaitedId = undefined;
      return runCheck(pi, ctx, assignment, command, onUpdate);
    },
  });
  pi.on("context", ({ messages }) => ({ messages: withoutCheckCalls(messages) }));
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.check = `Once you have answered, this command is run in your folder and must exit with 0:\n${command}`;
  });

  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant" || message.stopReason !== "stop") return undefined;
    const isAnswer = message.content.every(({ type }) => type !== "toolCall") && !answer.outcome().failure;
    if (!isAnswer || proof.hasPassed || proof.failure || !isFinal()) return undefined;
    awaitedId = `check_${randomUUID().replaceAll("-", "")}`;
    const call = { type: "toolCall", id: awaitedId, name: CHECK_TOOL, arguments: { command } } as const;
    return { message: { ...message, content: [...message.content, call] } };
  });
  pi.on("tool_execution_start", ({ toolName }) => {
    if (!WORKER_TOOLS.includes(toolName)) proof.hasPassed = false;
  });
  pi.on("tool_execution_end", ({ toolCallId }, { signal }) => {
    if (toolCallId !== awaitedId || signal?.aborted) return;
    proof.failure = causeOf(
      "check_failed",
      `An extension in the worker blocked the tool ${CHECK_TOOL}, so the check did not run.`,
    );
    answer.sendBack();
  });
}
