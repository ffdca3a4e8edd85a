import { type ExtensionAPI, isToolCallEventType } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import type { Guarded } from "./install.ts";
import { toolText } from "./messages.ts";

const RAISE_TOOL = "set_next_tool_timeout";
const MAX_SECONDS = 86_400;

export function limitTimeout(asked: number | undefined, capSeconds: number): { seconds: number; isClamped: boolean } {
  if (asked === undefined || asked <= 0) return { seconds: capSeconds, isClamped: false };
  return { seconds: Math.min(asked, capSeconds), isClamped: asked > capSeconds };
}

/** Pi's shell tool waits for ever unless the model says otherwise. */
export function installShellTimeout(pi: ExtensionAPI, guarded: Guarded): void {
  const usualSeconds = guarded.settings.shellTimeout.seconds;
  const limited = new Map<string, { seconds: number; isClamped: boolean }>();
  let raisedSeconds = 0;

  pi.registerTool({
    name: RAISE_TOOL,
    label: "Set next timeout",
    description: `Let the next shell command run for longer than the usual ${usualSeconds} s.`,
    parameters: Type.Object({ seconds: Type.Number({ exclusiveMinimum: 0, maximum: MAX_SECONDS }) }),
    execute: async (_id, { seconds }) =>
      toolText(`The next shell command may run for ${Math.max(seconds, usualSeconds)} s.`),
  });

  // Pi prepares every call of a message before it runs any, so only here do the calls come in order.
  pi.on("tool_call", (event) => {
    if (isToolCallEventType<typeof RAISE_TOOL, { seconds: number }>(RAISE_TOOL, event)) {
      raisedSeconds = event.input.seconds;
      guarded.acted("shellTimeout", `raised the next timeout to ${raisedSeconds} s`);
    }
    if (!isToolCallEventType("bash", event)) return;
    const limit = limitTimeout(event.input.timeout, Math.max(usualSeconds, raisedSeconds));
    raisedSeconds = 0;
    if (limit.seconds !== event.input.timeout) limited.set(event.toolCallId, limit);
    if (limit.isClamped)
      guarded.acted("shellTimeout", `clamped a timeout of ${event.input.timeout} s to ${limit.seconds} s`);
    event.input.timeout = limit.seconds;
  });

  pi.on("tool_result", ({ toolCallId, content, structuredContent, isError }) => {
    const limit = limited.get(toolCallId);
    if (!limit) return undefined;
    const last = content.at(-1);
    const timedOut = isError && last?.type === "text" && last.text.endsWith(`timed out after ${limit.seconds} seconds`);
    if (timedOut) guarded.acted("shellTimeout", `stopped a command after ${limit.seconds} s`);
    if (!timedOut && !limit.isClamped) return undefined;
    const text = `Warning: shell commands are limited to ${limit.seconds} s. Call ${RAISE_TOOL} first to allow one more time.`;
    return { content: [...content, { type: "text", text }], structuredContent };
  });
  pi.on("tool_execution_end", ({ toolCallId }) => void limited.delete(toolCallId));
}
