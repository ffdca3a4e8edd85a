import type { AgentToolResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { digestOf } from "../src/base/digest.ts";
import { clip } from "../src/base/plain.ts";
import { maskNamedSecrets } from "../src/base/secrets.ts";
import { CHECK_TOOL } from "../src/operation/configuration.ts";
import { exitCodeOf } from "../src/pi/bash.ts";
import type { Assignment } from "./assignment.ts";

const MAX_COMMAND_CHARS = 64 * 1024;
const MAX_OTHER_CHARS = 1000;
/** Enough to hold the whole of a secret that begins in what is kept. */
const MARGIN_CHARS = 8192;

/** It outlives a `/reload`, as this module does. */
let lastCall = 0;

/** What a file is written with stays out of the record. */
function subjectOf(toolName: string, args: Record<string, unknown> | undefined): string {
  const named = ["read", "write", "edit"].includes(toolName) ? args?.path : toolName === "bash" && args?.command;
  return typeof named === "string" ? named : JSON.stringify(args ?? {});
}

function outputOf({ content }: AgentToolResult<unknown>): Buffer {
  return Buffer.from(content.map((part) => (part.type === "text" ? part.text : part.data)).join(""));
}

/** Puts every tool call on record as it begins and as it ends, those that another tool makes too. */
export function installCallRecord(pi: ExtensionAPI, assignment: Assignment): void {
  const running = new Map<string, { call: number; beganMs: number; hasRun: boolean }>();

  pi.on("tool_execution_start", ({ toolCallId, toolName, args }) => {
    if (toolName === CHECK_TOOL) return;
    const call = ++lastCall;
    running.set(toolCallId, { call, beganMs: performance.now(), hasRun: false });
    const maxChars = toolName === "bash" ? MAX_COMMAND_CHARS : MAX_OTHER_CHARS;
    const masked = maskNamedSecrets(assignment.mask(subjectOf(toolName, args).slice(0, maxChars + MARGIN_CHARS)));
    const isCheck = assignment.proof.isChecking || undefined;
    assignment.recordCall({
      type: "began",
      call,
      at: new Date().toISOString(),
      tool: toolName,
      subject: clip(masked, maxChars),
      isCheck,
    });
  });
  // Pi gives no `tool_result` for a call that was blocked.
  pi.on("tool_result", ({ toolCallId }) => {
    const began = running.get(toolCallId);
    if (began) began.hasRun = true;
  });
  pi.on("tool_execution_end", ({ toolCallId, toolName, result, isError }) => {
    const began = running.get(toolCallId);
    if (!began) return;
    running.delete(toolCallId);
    const outcome = isError ? "error" : "ok";
    assignment.recordCall({
      type: "finished",
      call: began.call,
      outcome: began.hasRun ? outcome : "refused",
      exitCode: toolName === "bash" && began.hasRun ? exitCodeOf(result, isError) : undefined,
      durationMs: Math.round(performance.now() - began.beganMs),
      output: digestOf(outputOf(result)),
    });
  });
}
