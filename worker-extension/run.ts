import { readFileSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matches } from "../src/base/digest.ts";
import { oneLine } from "../src/base/plain.ts";
import { messageOf } from "../src/base/refusal.ts";
import { workspaceLabel } from "../src/hosts/host.ts";
import { causeOf } from "../src/operation/events.ts";
import { withMessage } from "../src/pi/messages.ts";
import type { Start } from "../src/protocol/messages.ts";
import type { Assignment } from "./assignment.ts";
import { helloOf } from "./hello.ts";

const MESSAGE_TYPE = "pions-message";

const ROLE =
  "You are a worker on a task that another agent delegated. Your last message is returned to it as the whole answer, so make that message complete.";

const ABORTED = causeOf(
  "aborted",
  'An extension in the worker aborted its run. Its transcript may say why, and "skipExtensions" in your own pions.json can leave it out.',
);

export interface RunHooks {
  /** Called once for each load of the extension, before Pi gets the task. */
  onStart(start: Start): void;
  /** Either of these means that another run will start. */
  isCompacting(): boolean;
  hasOpenWork(): boolean;
}

/** Takes the task to Pi, and the end of Pi's run back as the answer. Gives the function that looks at what is next. */
export function installRun(pi: ExtensionAPI, assignment: Assignment, hooks: RunHooks): () => void {
  let ctx: ExtensionContext | undefined;
  let prepared = false;
  /** How Pi's last run ended, until another begins. */
  let rest: "aborted" | "settled" | undefined;

  /** Whether anyone has touched the keyboard in this turn. */
  let hasKeys = false;

  const takeInbox = (): string =>
    assignment
      .deliver(assignment.inbox)
      .map((text) => `Message from your caller:\n${text}`)
      .join("\n\n");

  const advance = (): void => {
    const { start, phase } = assignment;
    if (!ctx || !start || assignment.dismissed || phase === "settled") return;
    if (!prepared) hooks.onStart(start);
    prepared = true;
    if (phase === "waiting") return void giveTask(pi, ctx, assignment, start);
    if (phase !== "working") return;
    // An abort does not end a run that is waiting on a dialog.
    if (assignment.halt && assignment.block?.cause === "dialog") rest = "aborted";
    else if (!ctx.isIdle()) return assignment.halt && ctx.abort();
    if (!rest) return;
    if (assignment.halt) return assignment.settle(assignment.answer.outcome(assignment.halt));
    if (assignment.inbox.length > 0) {
      rest = undefined;
      assignment.answer.restart();
      return pi.sendMessage({ customType: MESSAGE_TYPE, content: takeInbox(), display: true }, { triggerTurn: true });
    }
    if (rest === "aborted" && hooks.isCompacting()) return;
    if (rest === "aborted" && !hasKeys) return assignment.settle({ text: "", failure: ABORTED });
    if (rest === "aborted") return assignment.setBlock("paused", "A person interrupted the worker.");
    if (assignment.overLimit || !(hooks.isCompacting() || hooks.hasOpenWork()))
      assignment.settle(assignment.answer.outcome(assignment.overLimit?.cause));
  };

  pi.on("session_start", (event, context) => {
    ctx = context;
    // A reload happens only while Pi is idle, so the worker was paused or waiting for a child.
    if (event.reason === "reload") rest = assignment.block?.cause === "paused" ? "aborted" : "settled";
    hasKeys = rest === "aborted";

    context.ui.onTerminalInput(() => {
      hasKeys = true;
      return undefined;
    });
    assignment.events.on("change", advance);
    assignment.connect(() => helloOf(pi, context));
    advance();
  });
  pi.on("session_shutdown", () => {
    ctx = undefined;
  });

  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.worker = [ROLE, assignment.config.systemPrompt ?? []].flat().join("\n\n");
    assignment.begin();
  });
  // A follow-up may need a compaction before its run, which can take longer than the start is waited for.
  pi.on("session_before_compact", () => assignment.begin());
  pi.on("agent_start", () => {
    rest = undefined;
    assignment.setBlock("paused");
  });
  pi.on("turn_start", () => {
    hasKeys = false;
  });
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") assignment.answer.take(message);
    if (message.role === "user") assignment.answer.restart();
  });

  // Entries at a boundary cannot be dropped by Escape, as a queued message can.
  pi.on("turn_end", (event) => {
    if (assignment.inbox.length === 0 || event.outcome !== "completed" || assignment.halt) return undefined;
    assignment.answer.restart();
    return withMessage(event, { customType: MESSAGE_TYPE, content: takeInbox(), display: true });
  });

  pi.on("agent_settled", ({ aborted }) => {
    rest = aborted ? "aborted" : "settled";
    // Another extension may start a run from this event, and quitting aborts the run just as Escape does.
    if (aborted || assignment.config.extensions.length > 0) setImmediate(advance);
    else advance();
  });
  pi.on("session_compact", () => void setImmediate(advance));
  pi.on("session_compact_failed", () => void setImmediate(advance));
  return advance;
}

async function giveTask(pi: ExtensionAPI, ctx: ExtensionContext, assignment: Assignment, start: Start): Promise<void> {
  assignment.phase = "beginning";
  const fail = (reason: string, message: string): void => assignment.settle({ text: "", failure: { reason, message } });
  try {
    const { folder, config } = assignment;
    const { model, modelRegistry } = ctx;
    const task = readFileSync(folder.file("task"));
    if (!matches(task, start.task))
      return fail("corrupt", "The task file is not the one on record, so the worker did not run it.");
    if (model?.id !== config.model.id || pi.getThinkingLevel() !== config.thinkingLevel) {
      return fail("invalid_config", "The worker's model was changed before it had its task. Ask again.");
    }
    // Without a key Pi begins no run and reports nothing. Asking for a key in an unset variable throws.
    if (
      !modelRegistry.hasConfiguredAuth(model) &&
      !(await modelRegistry.getProviderAuth(model.provider).catch(() => undefined))
    ) {
      const next = "Use /login or export its API key.";
      return fail("no_credentials", `The worker has no credentials for provider "${model.provider}". ${next}`);
    }
    if (start.name || !pi.getSessionName()) pi.setSessionName(oneLine(start.name ?? workspaceLabel(folder.id), 300));
    pi.sendUserMessage(task.toString());
  } catch (error) {
    fail("launch_failed", `The worker could not begin: ${messageOf(error)}`);
  }
}
