import type {
  CompactionResult,
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import { installEmptySummaryRepair, isEmptySummary } from "./empty-summary.ts";
import type { Guarded } from "./install.ts";
import { pieceOf, summariseInSlices } from "./summariser.ts";

export interface Rescue {
  /** Whether this guard may still supply a compaction. */
  isPossible(): boolean;
  /** Has Pi compact, as often as it takes for this guard to get its turn. */
  compact(ctx: ExtensionContext): Promise<boolean>;
}

/** Supplies a compaction once Pi's own have failed. */
export function installCompaction(pi: ExtensionAPI, guarded: Guarded): Rescue {
  const { enabled, afterFailures, maxAttempts } = guarded.settings.compaction;
  let failures = 0;
  let attempts = 0;
  let wasAborted = false;
  const isPossible = (): boolean => enabled && attempts < maxAttempts;

  pi.on("session_compact_failed", ({ aborted }) => {
    wasAborted = aborted;
    if (!aborted) failures++;
  });
  pi.on("session_compact", ({ compactionEntry, fromExtension }) => {
    if (!fromExtension) failures = isEmptySummary(compactionEntry.summary) ? failures + 1 : 0;
  });
  if (enabled) installEmptySummaryRepair(pi, guarded);
  pi.on("turn_end", ({ outcome }) => {
    if (outcome !== "completed" || attempts === 0) return;
    attempts = 0;
    failures = 0;
  });
  pi.on("session_before_compact", async (event, ctx) => {
    if (failures < afterFailures || !isPossible()) return undefined;
    attempts++;
    const compaction = await supply(pi, guarded, event, ctx);
    return compaction && { compaction };
  });

  return {
    isPossible,
    async compact(ctx) {
      wasAborted = false;
      for (let tries = 0; tries <= afterFailures && !wasAborted; tries++) {
        const succeeded = await new Promise<boolean>((resolve) =>
          ctx.compact({ onComplete: () => resolve(true), onError: () => resolve(false) }),
        );
        if (succeeded) return true;
        if (!isPossible()) break;
      }
      return false;
    },
  };
}

async function supply(
  pi: ExtensionAPI,
  guarded: Guarded,
  { preparation, branchEntries, signal }: SessionBeforeCompactEvent,
  ctx: ExtensionContext,
): Promise<CompactionResult | undefined> {
  const entries = ctx.sessionManager
    .buildSessionProjection()
    .entries.filter(
      ({ sourceEntry, messages }) =>
        sourceEntry.type !== "compaction" && messages.some(({ role }) => role !== "system"),
    );
  const tail = branchEntries.slice(branchEntries.findIndex(({ id }) => id === preparation.firstKeptEntryId));
  const inTail = new Set(tail.map(({ id }) => id));
  const conversation = {
    pieces: entries.map(({ messages }) => pieceOf(messages)),
    tailStart: entries.filter(({ sourceEntry }) => !inTail.has(sourceEntry.id)).length,
    previousSummary: preparation.previousSummary ?? "",
    isCutAlready: false,
  };
  const written = await summariseInSlices(pi, guarded, ctx, conversation, signal);
  if (!written) return undefined;
  const { summary, cut, usage, unsummarised } = written;
  // An id that no entry has keeps none.
  return {
    summary,
    firstKeptEntryId: entries[cut]?.sourceEntry.id ?? "",
    tokensBefore: preparation.tokensBefore,
    usage,
    details: { unsummarised },
  };
}
