import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { afterAwake } from "../src/base/awake.ts";
import type { Cause } from "../src/operation/events.ts";
import { WRAP_UP_MS } from "../src/operation/limits.ts";
import type { GuardMessage } from "../src/pi/messages.ts";
import { keepingToolsOff } from "../src/pi/tools.ts";
import type { Start } from "../src/protocol/messages.ts";
import type { Assignment } from "./assignment.ts";
import type { Effect, Prompt } from "./core/state.ts";
import { helloOf } from "./hello.ts";
import { reachedLimit } from "./limits.ts";
import { messageFor, ROLE } from "./prompts.ts";
import { giveTask } from "./task.ts";

export interface RunHooks {
  /** Called once for each load of the extension, before Pi gets the task. */
  prepare(start: Start): void;
  /** The last step before the task. Gives the cause if the task must not be given. */
  readonly beforeTask?: (ctx: ExtensionContext) => Promise<Cause | undefined>;
  willRunAgain(): boolean;
}

/** Tells the worker's core what Pi does, and has Pi do what the core decides. */
export function installRun(pi: ExtensionAPI, assignment: Assignment, hooks: RunHooks): void {
  const { answer, collector } = assignment;
  const lookSoon = (): void => void setImmediate(() => assignment.dispatch({ type: "look" }));

  const say = (prompt: Prompt): GuardMessage => {
    if (prompt.type === "wrap_up") collector.guardActed("limits", `told to wrap up at ${prompt.limit}`);
    else answer.restart();
    return messageFor(prompt);
  };

  const begin = async (ctx: ExtensionContext, start: Start): Promise<void> => {
    const cause = await giveTask(pi, ctx, assignment, start, () => hooks.beforeTask?.(ctx));
    if (cause) assignment.dispatch({ type: "fail", cause });
  };

  const perform = (effect: Effect, ctx: ExtensionContext): void => {
    if (effect.type === "prepare") keepingToolsOff(pi, () => hooks.prepare(effect.start));
    if (effect.type === "give_task") void begin(ctx, effect.start);
    if (effect.type === "start_run") pi.sendMessage(say(effect.prompt), { triggerTurn: true });
    if (effect.type === "abort") ctx.abort();
    if (effect.type === "time_wrap_up") afterAwake(WRAP_UP_MS, () => assignment.dispatch({ type: "wrap_up_over" }));
    // On this signal Pi aborts the run and shuts the extensions down first. `ctx.shutdown()` waits for the run.
    if (effect.type === "exit") process.kill(process.pid, "SIGTERM");
  };

  pi.on("session_start", (_event, ctx) => {
    assignment.openSession({
      isIdle: () => ctx.isIdle(),
      willRunAgain: hooks.willRunAgain,
      perform: (effect) => perform(effect, ctx),
    });
    assignment.connect(() => helloOf(pi, ctx, assignment.config));
  });
  pi.on("session_shutdown", () => assignment.closeSession());

  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.worker = [ROLE, assignment.config.systemPrompt ?? []].flat().join("\n\n");
    assignment.dispatch({ type: "task_taken" });
  });
  // A follow-up may need a compaction before its run, which can take longer than the start is waited for.
  pi.on("session_before_compact", () => void assignment.dispatch({ type: "task_taken" }));
  let runs = 0;
  pi.on("agent_start", () => {
    runs++;
    assignment.dispatch({ type: "run_started" });
  });

  pi.on("turn_start", () => {
    assignment.proof.hasEndedRun = false;
  });

  let hasErrored = false;
  pi.on("message_end", ({ message }) => {
    if (message.role === "user") answer.restart();
    if (message.role !== "assistant") return;
    answer.take(message);
    hasErrored = message.stopReason === "error";
    if (!hasErrored && message.stopReason !== "aborted") assignment.dispatch({ type: "model_replied" });
  });

  pi.on("turn_end", (event, ctx) => {
    const isAborted = ctx.signal?.aborted === true || event.outcome === "aborted";
    if (isAborted) assignment.dispatch({ type: "interrupted" });
    const effects = assignment.dispatch({
      type: "turn_ended",
      isClean: event.outcome === "completed" && !isAborted,
      goesOn: (event.toolResults.length > 0 && !assignment.proof.hasEndedRun) || event.continue,
      reached: reachedLimit(assignment),
    });
    const added = effects.flatMap((effect) =>
      effect.type === "append" ? { type: "custom_message" as const, ...say(effect.prompt) } : [],
    );
    return added.length > 0 ? { entries: [...event.entries, ...added], continue: true } : undefined;
  });

  pi.on("agent_settled", ({ aborted }) => {
    const unaborted = hasErrored ? "errored" : "answered";
    // Another extension may start a run from this event, and quitting aborts the run just as Escape does.
    const runsBefore = runs;
    setImmediate(() => {
      if (runs === runsBefore) assignment.dispatch({ type: "run_ended", how: aborted ? "aborted" : unaborted });
    });
  });
  pi.on("session_compact", lookSoon);
  pi.on("session_compact_failed", ({ aborted }) => {
    if (aborted) assignment.dispatch({ type: "interrupted" });
    lookSoon();
  });
}
