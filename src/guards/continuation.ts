import { randomUUID } from "node:crypto";
import { type AssistantMessage, isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import type { Rescue } from "./compaction.ts";
import { FRESH_STREAK, nextStep, type Step, type Stop, type StopCause, tryContinue } from "./continuation-rule.ts";
import type { Guarded } from "./install.ts";
import { type Nudge, textOf, withMessage } from "./messages.ts";

const CONTINUATION_TYPE = "pions-continuation";

const PROMPTS: Record<StopCause, string> = {
  length: "Your last message was cut off at the output limit. Go on from exactly where it stopped, repeating nothing.",
  premature: "You stopped without a reply. Carry on with the task, and end with your answer as text.",
  compaction: "The conversation was compacted before the task was done. Carry on with it.",
  transient: "The last request failed with a passing error. Carry on with the task.",
};

function typeOf(message: AssistantMessage): Stop["type"] {
  if (message.stopReason === "length") return "length";
  if (message.stopReason === "stop") return textOf(message).trim() ? "answer" : "empty";
  // A tool that ends the run does so on purpose.
  if (message.stopReason !== "error") return "answer";
  if (isContextOverflow(message)) return "overflow";
  return isRetryableAssistantError(message) ? "transient" : "permanent";
}

/** Starts the model again when a run ends with its task unfinished. Pi's own retries and compaction come first. */
export function installContinuation(pi: ExtensionAPI, guarded: Guarded, rescue: Rescue): { isBusy(): boolean } {
  const settings = guarded.settings.continuation;
  const nudgeFor = scopeToTask(pi);
  let streak = FRESH_STREAK;
  let last: { message: AssistantMessage; entryId: string } | undefined;
  let compactedSince = false;
  let phase: "idle" | "compaction_due" | "compacting" = "idle";
  let interruptedByCompaction = false;

  const take = (step: Step, ctx: ExtensionContext): Nudge | undefined => {
    if (step.type === "rest") {
      if (step.warning) guarded.acted("continuation", step.warning);
      if (step.warning) ctx.ui.notify(`Pions: ${step.warning}.`, "warning");
      return undefined;
    }
    streak = step.streak;
    if (step.type === "compact") {
      phase = "compaction_due";
      return undefined;
    }
    guarded.acted("continuation", `continued (${step.cause})`);
    return nudgeFor.create(step.cause);
  };

  const resumeAfterCompaction = (ctx: ExtensionContext, succeeded: boolean): void => {
    const nudge = succeeded && ctx.isIdle() ? take(tryContinue(streak, "compaction", settings), ctx) : undefined;
    phase = "idle";
    if (nudge) pi.sendMessage(nudge, { triggerTurn: true });
    else guarded.rested?.();
  };

  pi.on("turn_end", ({ message, messageEntryId, toolResults }) => {
    if (message.role !== "assistant") return;
    last = { message, entryId: messageEntryId };
    compactedSince = false;
    const answered = message.stopReason === "stop" && typeOf(message) === "answer";
    if (answered || toolResults.some(({ isError }) => !isError)) streak = FRESH_STREAK;
  });
  pi.on("message_start", ({ message }) => {
    if (message.role !== "user") return;
    streak = FRESH_STREAK;
    nudgeFor.expire();
  });

  pi.on("agent_before_settle", (event, ctx) => {
    if (!last || event.continue || event.context.pendingMessages.length > 0 || !guarded.mayContinue()) return undefined;
    const { message, entryId } = last;
    const type = typeOf(message);
    if (type === "overflow" ? !rescue.isPossible() : !settings.enabled) return undefined;
    const { input, output, cacheRead, cacheWrite } = message.usage;
    const contextPercent =
      (100 * (input + cacheRead + cacheWrite)) / (ctx.model?.contextWindow ?? Number.POSITIVE_INFINITY);
    const step = nextStep(streak, { type, outputTokens: output, contextPercent, compactedSince }, Date.now(), settings);
    const nudge = take(step, ctx);
    if (!nudge) return undefined;
    if (type !== "length" || message.content.some((part) => part.type === "toolCall")) return withMessage(event, nudge);
    guarded.continuesAnswer?.();
    // Pi takes a cut message out of the context when it means to retry, also if it then finds nothing to compact.
    const isShown = event.context.contextEntries.some(
      ({ sourceEntry, messages }) => sourceEntry.id === entryId && messages.length > 0,
    );
    const restored: SessionBoundaryDraft[] = isShown
      ? []
      : [{ type: "context_edit", targetId: entryId, replacement: { content: message.content } }];
    return withMessage({ entries: [...event.entries, ...restored] }, nudge);
  });

  pi.on("agent_settled", ({ aborted }, ctx) => {
    nudgeFor.expire();
    last = undefined;
    // `/compact` and `ctx.compact()` abort the run and go straight on to compact. After Escape, the loop turns first.
    interruptedByCompaction = aborted && settings.enabled;
    setImmediate(() => {
      interruptedByCompaction = false;
    });
    if (phase !== "compaction_due" || aborted) {
      phase = "idle";
      return;
    }
    phase = "compacting";
    guarded.acted("continuation", "compacted, as the context was full");
    void rescue.compact(ctx).then((succeeded) => phase === "compacting" && resumeAfterCompaction(ctx, succeeded));
  });

  let resumeWhenCompacted = false;
  pi.on("session_before_compact", () => {
    resumeWhenCompacted = interruptedByCompaction;
  });
  pi.on("session_compact", (_event, ctx) => {
    compactedSince = true;
    if (!resumeWhenCompacted) return;
    phase = "compacting";
    setImmediate(() => phase === "compacting" && resumeAfterCompaction(ctx, guarded.mayContinue()));
  });
  pi.on("session_shutdown", () => {
    phase = "idle";
  });
  return { isBusy: () => phase !== "idle" };
}

/** Makes continuations that the model sees only during the run that they belong to. */
function scopeToTask(pi: ExtensionAPI): { create(cause: StopCause): Nudge; expire(): void } {
  let run = randomUUID();
  let filtering = false;
  // With a `context` handler Pi copies the whole conversation for every request, so there is none until it is needed.
  const filter = (): void => {
    if (filtering) return;
    filtering = true;
    pi.on("context", ({ messages }) => ({
      messages: messages.filter(
        (message) => message.role !== "custom" || message.customType !== CONTINUATION_TYPE || message.details === run,
      ),
    }));
  };
  let inspected = false;
  pi.on("before_agent_start", (_event, { sessionManager }) => {
    if (
      !inspected &&
      sessionManager
        .getEntries()
        .some((entry) => entry.type === "custom_message" && entry.customType === CONTINUATION_TYPE)
    )
      filter();
    inspected = true;
  });
  return {
    create(cause) {
      filter();
      return { customType: CONTINUATION_TYPE, content: PROMPTS[cause], display: true, details: run };
    },
    expire() {
      run = randomUUID();
    },
  };
}
