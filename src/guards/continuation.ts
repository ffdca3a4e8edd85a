import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import type {
  BoundaryState,
  ExtensionAPI,
  ExtensionContext,
  SessionBoundaryDraft,
} from "@earendil-works/pi-coding-agent";
import { causeOf } from "../operation/events.ts";
import { type GuardMessage, textOf, withMessage } from "../pi/messages.ts";
import { onSessionEnd } from "../pi/session-end.ts";
import type { FallbackCompaction } from "./compaction.ts";
import { FRESH_STREAK, nextStep, type Step, type Stop, tryContinue } from "./continuation-rule.ts";
import type { Guarded } from "./install.ts";
import { installNudges } from "./nudges.ts";
import { installOutages, isTransient } from "./outages.ts";

const CUT_CALLS = causeOf(
  "truncated",
  "The model's tool calls keep being cut off at its output limit. Ask for smaller steps.",
);

interface Reply {
  readonly message: AssistantMessage;
  readonly entryId: string;
}

function typeOf(message: AssistantMessage): Stop["type"] {
  if (message.stopReason === "length") return "length";
  if (message.stopReason === "stop") return textOf(message).trim() ? "answer" : "empty";
  // A tool that ends the run does so on purpose.
  if (message.stopReason !== "error") return "answer";
  if (isContextOverflow(message)) return "overflow";
  return isTransient(message) ? "transient" : "permanent";
}

/** Pi takes a cut message out of the context when it means to retry, also if it then finds nothing to compact. */
function restore({ message, entryId }: Reply, { context }: BoundaryState): SessionBoundaryDraft[] {
  const isShown = context.contextEntries.some(
    ({ sourceEntry, messages }) => sourceEntry.id === entryId && messages.length > 0,
  );
  return isShown ? [] : [{ type: "context_edit", targetId: entryId, replacement: { content: message.content } }];
}

/** Starts the model again when a run ends with its task unfinished. Pi's own retries and compaction come first. */
export function installContinuation(
  pi: ExtensionAPI,
  guarded: Guarded,
  fallback: FallbackCompaction,
): { isBusy(): boolean } {
  const settings = guarded.settings.continuation;
  const nudgeFor = installNudges(pi);
  const outages = settings.enabled
    ? installOutages(pi, guarded, () => nudgeFor(isMidAnswer ? "length" : "transient"))
    : undefined;
  let streak = FRESH_STREAK;
  let last: Reply | undefined;
  let compactedSince = false;
  /** Whether the model is in the middle of an answer that the output limit cut. */
  let isMidAnswer = false;
  let cutCalls = 0;
  let phase: "idle" | "compaction_due" | "compacting" = "idle";
  let wasJustAborted = false;
  let compactionInterrupted = false;

  const take = (step: Step, ctx: ExtensionContext): GuardMessage | undefined => {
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
    // What comes next is joined to the cut part, so it must not start over.
    return nudgeFor(isMidAnswer ? "length" : step.cause);
  };

  const startAfresh = (): void => {
    streak = FRESH_STREAK;
    isMidAnswer = false;
  };

  const resumeAfterCompaction = (ctx: ExtensionContext, isWanted: boolean): void => {
    if (phase !== "compacting") return;
    const nudge = isWanted && ctx.isIdle() ? take(tryContinue(streak, "compaction", settings), ctx) : undefined;
    phase = "idle";
    if (nudge) pi.sendMessage(nudge, { triggerTurn: true });
    else guarded.rested();
  };

  pi.on("turn_end", ({ message, messageEntryId, toolResults }) => {
    if (message.role !== "assistant") return;
    last = { message, entryId: messageEntryId };
    compactedSince = false;
    const hasAnswered = message.stopReason === "stop" && typeOf(message) === "answer";
    if (hasAnswered || toolResults.some(({ isError }) => !isError)) startAfresh();
    // Pi fails a cut tool call and goes on by itself, without ever coming to rest.
    cutCalls = message.stopReason === "length" && toolResults.length > 0 ? cutCalls + 1 : 0;
    if (!settings.enabled || cutCalls !== settings.maxInARow + 1) return;
    guarded.acted("continuation", `gave up after ${cutCalls} cut tool calls in a row`);
    guarded.giveUp(CUT_CALLS);
  });
  pi.on("message_start", ({ message }) => {
    if (message.role !== "user") return;
    startAfresh();
    cutCalls = 0;
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    if (!last || event.continue || event.context.pendingMessages.length > 0 || !guarded.mayContinue()) return undefined;
    const { message } = last;
    const type = typeOf(message);
    if (type === "overflow" ? !fallback.isPossible() : !settings.enabled) return undefined;
    if (type === "transient" && !outages?.mayRetry()) return undefined;
    const supplied = type === "overflow" ? await fallback.afterFutileCompaction(ctx) : [];
    const { input, output, cacheRead, cacheWrite } = message.usage;
    const contextPercent =
      (100 * (input + cacheRead + cacheWrite)) / (ctx.model?.contextWindow ?? Number.POSITIVE_INFINITY);
    const stop = { type, outputTokens: output, contextPercent, compactedSince: compactedSince || supplied.length > 0 };
    const nudge = take(nextStep(streak, stop, Date.now(), settings), ctx);
    const entries = [...event.entries, ...supplied];
    if (!nudge) return { entries };
    if (type !== "length" || message.content.some((part) => part.type === "toolCall"))
      return withMessage({ entries }, nudge);
    isMidAnswer = true;
    guarded.continuesAnswer?.();
    return withMessage({ entries: [...entries, ...restore(last, event)] }, nudge);
  });

  pi.on("agent_settled", ({ aborted }, ctx) => {
    last = undefined;
    // `/compact` and `ctx.compact()` abort the run and go straight on to compact. After Escape, the loop turns first.
    wasJustAborted = aborted && settings.enabled;
    setImmediate(() => {
      wasJustAborted = false;
    });
    phase = phase === "compaction_due" && !aborted ? "compacting" : "idle";
    if (phase === "idle") return;
    guarded.acted("continuation", "compacted, as the context was full");
    void fallback.compact(ctx).then((hasSucceeded) => resumeAfterCompaction(ctx, hasSucceeded));
  });

  pi.on("session_before_compact", () => {
    compactionInterrupted = wasJustAborted;
  });
  pi.on("session_compact", (_event, ctx) => {
    compactedSince = true;
    if (!compactionInterrupted) return;
    phase = "compacting";
    setImmediate(() => resumeAfterCompaction(ctx, guarded.mayContinue()));
  });
  onSessionEnd(pi, () => {
    phase = "idle";
  });
  return { isBusy: () => phase !== "idle" || outages?.isRestarting() === true };
}
