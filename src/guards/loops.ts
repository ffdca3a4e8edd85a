import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { causeOf } from "../operation/events.ts";
import type { Guarded } from "./install.ts";
import { classifyCall, type FinishedCall } from "./loop-call.ts";
import { LAST_STRIKE, LoopDetector } from "./loop-rule.ts";

/** Calling these again and again is how one waits. */
const WAITING_TOOLS = ["pions_wait", "ask_caller"];

const STEERS = [
  "Stop and think about why, then try something different.",
  "You were told so once already. Do not repeat it: change your approach, or answer with what blocks you.",
];

export function installLoops(pi: ExtensionAPI, guarded: Guarded): void {
  const detector = new LoopDetector(guarded.settings.loops);
  const running = new Map<string, { args: FinishedCall["args"]; startMs: number }>();
  let dialogEndMs = 0;

  // Pi's `durationMs` leaves out a gate's dialog, but not one that the tool itself opens.
  pi.on("ui_prompt_end", () => {
    dialogEndMs = performance.now();
  });
  // Unlike `tool_result`, these two also report calls that were invalid or blocked.
  pi.on("tool_execution_start", ({ toolCallId, toolName, args, parentToolCallId }) => {
    if (parentToolCallId || WAITING_TOOLS.includes(toolName)) return;
    running.set(toolCallId, { args, startMs: performance.now() });
  });
  pi.on("tool_execution_end", ({ toolCallId, toolName: tool, result, isError, durationMs }, ctx) => {
    const started = running.get(toolCallId);
    running.delete(toolCallId);
    if (!started || ctx.signal?.aborted) return;
    const nowMs = performance.now();
    const workedMs = Math.min(durationMs ?? nowMs - started.startMs, nowMs - dialogEndMs);
    const call = classifyCall({ tool, args: started.args, content: result?.content ?? [], isError, workedMs });
    const strike = detector.observe(call, nowMs);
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
      guarded.giveUp(
        causeOf(
          "looping",
          `The agent went on looping after two warnings: ${strike.pattern}. Tell it what to try instead.`,
        ),
      );
  });

  const reset = (): void => detector.reset();
  pi.on("input", reset);
  pi.on("model_select", reset);
  pi.on("session_compact", reset);
}
