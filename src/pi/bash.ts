import type {
  AgentToolResult,
  AgentToolUpdateCallback,
  ExtensionAPI,
  ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import * as v from "valibot";

/** Pi's last line, which goes on when the shell had exited and something else held its pipes. */
export const TIMED_OUT = /(?:^|\n)Command timed out after \S+ seconds.*$/;
const EXITED = /(?:^|\n)Command exited with code (\d+)$/;

const Structured = v.object({ output: v.string(), exit_code: v.number() });

/** `isRewritten` means that a gate changed the command before it ran, as one that wraps it in a sandbox does. */
export type BashOutcome =
  | { readonly type: "exited"; readonly exitCode: number; readonly output: string; readonly isRewritten: boolean }
  | { readonly type: "timed_out"; readonly output: string; readonly isRewritten: boolean }
  | { readonly type: "refused"; readonly reason: string };

type Result = Pick<AgentToolResult<unknown>, "content" | "structuredContent">;

function firstText({ content }: Result): string {
  return content.map((part) => (part.type === "text" ? part.text : "")).find(Boolean) ?? "";
}

/** The exit status in a result of `bash`, unless the command did not get as far as one. */
export function exitCodeOf(result: Result, isError: boolean): number | undefined {
  if (v.is(Structured, result.structuredContent)) return result.structuredContent.exit_code;
  // A tool that replaces `bash` may give only text.
  const exitCode = isError ? EXITED.exec(firstText(result))?.[1] : "0";
  return exitCode === undefined ? undefined : Number(exitCode);
}

/** Runs a command as the model's own call of `bash` would, through every gate. It works only inside another tool. */
export async function runThroughBash(
  pi: ExtensionAPI,
  ctx: ExtensionToolContext,
  command: string,
  { timeout, onUpdate }: { timeout?: number; onUpdate?: AgentToolUpdateCallback } = {},
): Promise<BashOutcome> {
  const commandsRun = new Map<string, unknown>();
  const stopListening = pi.on("tool_result", ({ toolCallId, input }) => {
    commandsRun.set(toolCallId, input.command);
  });
  const { toolCall, result, isError } = await ctx
    .executeTool("bash", { command, timeout }, { onUpdate })
    .finally(stopListening);
  const text = firstText(result);
  // Pi gives no `tool_result` for a call that was blocked.
  if (!commandsRun.has(toolCall.id)) return { type: "refused", reason: text };
  const isRewritten = commandsRun.get(toolCall.id) !== command;

  const exitCode = exitCodeOf(result, isError);
  const output = v.is(Structured, result.structuredContent) ? result.structuredContent.output : text;
  if (exitCode !== undefined) return { type: "exited", exitCode, output, isRewritten };
  return TIMED_OUT.test(text) ? { type: "timed_out", output: text, isRewritten } : { type: "refused", reason: text };
}
