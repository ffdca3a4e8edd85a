import type {
  CompactionEntryDraft,
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import { installEmptySummaryRepair, isEmptySummary } from "./empty-summary.ts";
import type { Guarded } from "./install.ts";
import { pieceOf, summariseInSlices } from "./summariser.ts";

export interface FallbackCompaction {
  /** Whether this guard may still supply a compaction. */
  isPossible(): boolean;
  /** Has Pi compact, as often as it takes for this guard to get its turn. */
  compact(ctx: ExtensionContext): Promise<boolean>;
  /** For an overflow right after a compaction, whose kept tail was too large. Pi will not ask for another. */
  afterFutileCompaction(ctx: ExtensionContext): Promise<CompactionEntryDraft[]>;
}

/** Supplies a compaction once Pi's own have failed. */
export function installCompaction(pi: ExtensionAPI, guarded: Guarded): FallbackCompaction {
  const { enabled, afterFailures, maxAttempts } = guarded.settings.compaction;
  let failures = 0;
  let attempts = 0;
  let hasAsked = false;
  let wasAborted = false;
  /** Requests that have failed since a compaction, while none has succeeded. */
  let failedSinceCompaction: number | undefined;
  const isPossible = (): boolean => enabled && attempts < maxAttempts;

  const supply = async (
    ctx: ExtensionContext,
    asked?: SessionBeforeCompactEvent,
  ): Promise<CompactionEntryDraft | undefined> => {
    const draft = await compactSession(pi, guarded, ctx, asked);
    if (draft !== "outage") attempts++;
    return draft === "outage" ? undefined : draft;
  };

  pi.on("session_before_compact", async (event, ctx) => {
    hasAsked = true;
    const draft = failures >= afterFailures && isPossible() ? await supply(ctx, event) : undefined;
    // An id that no entry has keeps none.
    return (
      draft && {
        compaction: {
          ...draft,
          firstKeptEntryId: draft.firstKeptEntryId ?? "",
          tokensBefore: event.preparation.tokensBefore,
        },
      }
    );
  });
  pi.on("session_compact_failed", ({ aborted }) => {
    // Pi also reports a failure when there was nothing to compact, and no summary was tried.
    if (hasAsked && !aborted) failures++;
    hasAsked = false;
    wasAborted = aborted;
  });
  pi.on("session_compact", ({ compactionEntry, fromExtension }) => {
    hasAsked = false;
    failedSinceCompaction = 0;
    if (!fromExtension) failures = isEmptySummary(compactionEntry.summary) ? failures + 1 : 0;
  });
  pi.on("turn_end", ({ outcome }) => {
    if (failedSinceCompaction !== undefined)
      failedSinceCompaction = outcome === "completed" ? undefined : failedSinceCompaction + 1;
    if (outcome !== "completed" || attempts === 0) return;
    attempts = 0;
    failures = 0;
  });
  if (enabled) installEmptySummaryRepair(pi, guarded);

  return {
    isPossible,
    async afterFutileCompaction(ctx) {
      const draft = failedSinceCompaction ? await supply(ctx) : undefined;
      return draft ? [draft] : [];
    },
    async compact(ctx) {
      wasAborted = false;
      for (let tries = 0; tries <= afterFailures && !wasAborted; tries++) {
        const hasSucceeded = await new Promise<boolean>((resolve) =>
          ctx.compact({ onComplete: () => resolve(true), onError: () => resolve(false) }),
        );
        if (hasSucceeded) return true;
        if (!isPossible()) break;
      }
      return false;
    },
  };
}

/** Where Pi has not `asked`, all that there is counts as the recent tail. */
async function compactSession(
  pi: ExtensionAPI,
  guarded: Guarded,
  ctx: ExtensionContext,
  asked: SessionBeforeCompactEvent | undefined,
): Promise<CompactionEntryDraft | "outage" | undefined> {
  const projected = ctx.sessionManager.buildSessionProjection();
  const entries = projected.entries.filter(
    ({ sourceEntry, messages }) => sourceEntry.type !== "compaction" && messages.some(({ role }) => role !== "system"),
  );
  const branch = ctx.sessionManager.getBranch().map(({ id }) => id);
  const inTail = new Set(branch.slice(asked ? branch.indexOf(asked.preparation.firstKeptEntryId) : 0));
  const conversation = {
    pieces: entries.map(({ messages }) => pieceOf(messages)),
    tailStart: entries.filter(({ sourceEntry }) => !inTail.has(sourceEntry.id)).length,
    previousSummary:
      asked?.preparation.previousSummary ??
      projected.messages.find((message) => message.role === "compactionSummary")?.summary ??
      "",
    isCutAlready: false,
  };
  const written = await summariseInSlices(pi, guarded, ctx, conversation, asked?.signal ?? ctx.signal);
  if (!written || written === "outage") return written;
  const { summary, cut, usage, unsummarised } = written;
  return {
    type: "compaction",
    summary,
    firstKeptEntryId: entries[cut]?.sourceEntry.id ?? null,
    usage,
    details: { unsummarised },
  };
}
