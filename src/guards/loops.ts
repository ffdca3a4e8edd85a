import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { sha256 } from "../base/digest.ts";
import type { Guarded } from "./install.ts";
import { LAST_STRIKE, LoopDetector } from "./loop-rule.ts";

/** Calling these again and again is how one waits. */
const WAITING_TOOLS = ["pions_wait", "ask_caller"];

const NO_OUTPUT = "(no output)";

const STEERS = [
  "Stop and think about why, then try something different.",
  "You were told so once already. Do not repeat it: change your approach, or answer with what blocks you.",
];

export function installLoops(pi: ExtensionAPI, guarded: Guarded): void {
  const detector = new LoopDetector(guarded.settings.loops);
  const calls = new Map<string, string>();

  // Unlike `tool_result`, these two also report calls that were invalid or blocked.
  pi.on("tool_execution_start", ({ toolCallId, toolName, args, parentToolCallId }) => {
    if (!parentToolCallId && !WAITING_TOOLS.includes(toolName))
      calls.set(toolCallId, sha256(toolName + JSON.stringify(args)));
  });
  pi.on("tool_execution_end", ({ toolCallId, toolName: tool, result, isError: failed }, ctx) => {
    const call = calls.get(toolCallId);
    calls.delete(toolCallId);
    if (call === undefined || ctx.signal?.aborted) return;
    const content: readonly { text?: string; data?: string }[] = result?.content ?? [];
    const isSilent = tool === "bash" && content[0]?.text === NO_OUTPUT;
    const strike = detector.observe(
      { tool, call, result: content.map((part) => sha256(part.text ?? part.data ?? "")).join(), failed, isSilent },
      Date.now(),
    );
    if (!strike || strike.number > LAST_STRIKE) return;
    const steer = STEERS[strike.number - 1];
    guarded.acted("loops", `${steer ? "steered" : "gave up"}: ${strike.pattern}`);
    if (steer)
      pi.sendMessage({
        customType: "pions-loop",
        content: `You are going in circles: ${strike.pattern}. ${steer}`,
        display: true,
      });
    else
      guarded.giveUp({
        reason: "looping",
        message: `The agent went on looping after two warnings: ${strike.pattern}. Tell it what to try instead.`,
      });
  });

  const reset = (): void => detector.reset();
  pi.on("input", reset);
  pi.on("model_select", reset);
  pi.on("session_compact", reset);
}
