import { type AssistantMessage, isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { afterAwake, awakeMs } from "../base/awake.ts";
import { duration } from "../base/figures.ts";
import { oneLine } from "../base/plain.ts";
import { pause } from "../base/waiting.ts";
import { causeOf } from "../operation/events.ts";
import { isLocalFailure } from "../pi/errors.ts";
import type { GuardMessage } from "../pi/messages.ts";
import { onSessionEnd } from "../pi/session-end.ts";
import type { Guarded } from "./install.ts";
import { pauseAfter, retryAfterMs } from "./outage-rule.ts";

/** Pi's own default for `retry.baseDelayMs`. */
const BASE_PAUSE_MS = 2000;

export interface Outages {
  /** Whether the outage under way is still worth another request. */
  mayRetry(): boolean;
  /** True from the abort of a stalled request until its retry has begun. */
  isRestarting(): boolean;
}

export function isTransient(message: AssistantMessage): boolean {
  return isRetryableAssistantError(message) && !isContextOverflow(message) && !isLocalFailure(message);
}

/** Holds each request back until a failing provider is due another, Pi's own retries included, and ends stalled ones. */
export function installOutages(pi: ExtensionAPI, guarded: Guarded, retryMessage: () => GuardMessage): Outages {
  const { outageMinutes, stallMinutes } = guarded.settings.continuation;
  /** `sinceMs` is when the provider last gave anything. */
  let outage: { sinceMs: number; failures: number; notBeforeMs: number; isOver: boolean } | undefined;
  let lastContentMs = 0;
  let askedMs: number | undefined;
  let isInTurn = false;
  let isRestarting = false;
  let cancelStall: (() => void) | undefined;

  const noteFailure = (problem: string): void => {
    const failures = (outage?.failures ?? 0) + 1;
    const sinceMs = outage?.sinceMs ?? lastContentMs;
    const baseMs = pi.getSettings().retry?.baseDelayMs ?? BASE_PAUSE_MS;
    const endMs = sinceMs + outageMinutes * 60_000;
    const isOver = awakeMs() + (askedMs ?? 0) >= endMs;
    const notBeforeMs = Math.min(endMs, awakeMs() + pauseAfter(failures, askedMs, baseMs, Math.random()));
    const wasOver = outage?.isOver;
    outage = { sinceMs, failures, notBeforeMs: isOver ? 0 : notBeforeMs, isOver };
    if (!isOver || wasOver) return;
    const why = askedMs ? `asks for a wait of ${duration(askedMs)}` : `has failed for ${duration(awakeMs() - sinceMs)}`;
    guarded.acted("continuation", `gave up on a provider that ${why}`);
    guarded.giveUp(causeOf("provider_error", `The provider ${why}: ${oneLine(problem, 2000)}`));
  };

  const expectContent = (ctx: ExtensionContext, withinMs: number): void => {
    cancelStall?.();
    cancelStall = afterAwake(withinMs, () => {
      const leftMs = lastContentMs + stallMinutes * 60_000 - awakeMs();
      if (leftMs > 0) return expectContent(ctx, leftMs);
      guarded.acted("continuation", `stopped a request that gave nothing for ${stallMinutes} minutes`);
      noteFailure(`Its stream gave no content for ${stallMinutes} minutes.`);
      isRestarting = outage?.isOver === false;
      ctx.abort();
    });
  };

  pi.on("turn_start", () => {
    isInTurn = true;
    askedMs = undefined;
    lastContentMs = awakeMs();
  });
  pi.on("before_provider_request", async (_event, ctx) => {
    if (!isInTurn) return;
    const waitMs = (outage?.notBeforeMs ?? 0) - awakeMs();
    if (waitMs > 0) {
      const stopCounting = afterAwake(waitMs, () => undefined);
      const text = `waiting ${duration(waitMs)} for the provider`;
      guarded.shows?.(text);
      ctx.ui.setWorkingMessage(text);
      await pause(waitMs, ctx.signal).finally(stopCounting);
      ctx.ui.setWorkingMessage();
      guarded.shows?.("thinking");
    }
    lastContentMs = awakeMs();
    if (!ctx.signal?.aborted) expectContent(ctx, stallMinutes * 60_000);
  });
  pi.on("after_provider_response", ({ status, headers }) => {
    askedMs = status >= 400 ? retryAfterMs(headers, Date.now()) : undefined;
  });
  pi.on("message_update", () => {
    lastContentMs = awakeMs();
  });
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role === "user") outage = undefined;
    if (message.role !== "assistant") return;
    isInTurn = false;
    if (message.stopReason === "error" && !ctx.signal?.aborted && isTransient(message))
      noteFailure(message.errorMessage ?? "");
    else if (!ctx.signal?.aborted) outage = undefined;
    cancelStall?.();
  });
  pi.on("agent_settled", (_event, ctx) => {
    if (!isRestarting) return;
    setImmediate(() => {
      if (!isRestarting) return;
      if (guarded.mayContinue() && ctx.isIdle()) pi.sendMessage(retryMessage(), { triggerTurn: true });
      isRestarting = false;
      guarded.rested();
    });
  });
  onSessionEnd(pi, () => {
    isRestarting = false;
    cancelStall?.();
  });
  return { mayRetry: () => outage?.isOver !== true, isRestarting: () => isRestarting };
}
