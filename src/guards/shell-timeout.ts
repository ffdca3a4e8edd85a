import { type ExtensionAPI, isToolCallEventType } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { TIMED_OUT } from "../pi/bash.ts";
import { toolText } from "../pi/messages.ts";
import type { Guarded } from "./install.ts";
import { killEscaped, markOwnProcesses } from "./overdue-shell.ts";

const RAISE_TOOL = "set_next_tool_timeout";
const MAX_SECONDS = 86_400;

/** How long after a timeout Pi gets to end the call by itself. */
const OVERDUE_MS = 500;

interface ShellCall {
  readonly seconds: number;
  readonly isClamped: boolean;
  /** False when the timeout is the model's own. */
  readonly isImposed: boolean;
  readonly askedAtMs: number;
  /** Whether another command ran meanwhile, whose orphans cannot be told from this one's. */
  overlaps?: boolean;
  overdue?: NodeJS.Timeout;
}

function limitTimeout(asked: number | undefined, capSeconds: number): { seconds: number; isClamped: boolean } {
  if (asked === undefined || asked <= 0) return { seconds: capSeconds, isClamped: false };
  return { seconds: Math.min(asked, capSeconds), isClamped: asked > capSeconds };
}

/** Pi's shell tool waits for ever unless the model says otherwise. */
export function installShellTimeout(pi: ExtensionAPI, guarded: Guarded): void {
  const usualSeconds = guarded.settings.shellTimeout.seconds;
  const calls = new Map<string, ShellCall>();
  let raisedSeconds = 0;
  markOwnProcesses();

  const sweep = (call: ShellCall): void => {
    const killed = killEscaped(call.askedAtMs);
    if (killed > 0)
      guarded.acted("shellTimeout", `killed ${killed} processes that held a command's pipes past its timeout`);
  };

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
    calls.set(event.toolCallId, { ...limit, isImposed: limit.seconds !== event.input.timeout, askedAtMs: Date.now() });
    if (calls.size > 1) for (const call of calls.values()) call.overlaps = true;
    if (limit.isClamped)
      guarded.acted("shellTimeout", `clamped a timeout of ${event.input.timeout} s to ${limit.seconds} s`);
    event.input.timeout = limit.seconds;
  });

  // The first update comes when the command starts, which a permission dialog may have put off.
  pi.on("tool_execution_update", ({ toolCallId }) => {
    const call = calls.get(toolCallId);
    if (!call || call.overdue) return;
    call.overdue = setTimeout(sweep, call.seconds * 1000 + OVERDUE_MS, call);
  });

  pi.on("tool_result", ({ toolCallId, content, structuredContent, isError }) => {
    const limit = calls.get(toolCallId);
    if (!limit) return undefined;
    const last = content.at(-1);
    const timedOut = isError && last?.type === "text" && TIMED_OUT.test(last.text);
    // A pause of 100 ms in its output is enough for Pi to end the call and leave the writer running.
    if (timedOut && !limit.overlaps) sweep(limit);
    if (!limit.isImposed) return undefined;
    if (timedOut) guarded.acted("shellTimeout", `stopped a command after ${limit.seconds} s`);
    if (!timedOut && !limit.isClamped) return undefined;
    const text = `Warning: shell commands are limited to ${limit.seconds} s. Call ${RAISE_TOOL} first to allow one more time.`;
    return { content: [...content, { type: "text", text }], structuredContent };
  });
  pi.on("tool_execution_end", ({ toolCallId }) => {
    clearTimeout(calls.get(toolCallId)?.overdue);
    calls.delete(toolCallId);
  });
}
