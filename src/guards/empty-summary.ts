import type {
  CompactionEntryDraft,
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { TURN_HEADING } from "../pi/messages.ts";
import type { Guarded } from "./install.ts";
import { pieceOf, summariseInSlices } from "./summariser.ts";

const ENTRY_TYPE = "pions-summary";

const Repair = v.object({ summary: v.string(), firstKeptEntryId: v.string() });

/** Whether the model gave no text for one of the parts that Pi builds a summary from. */
export function isEmptySummary(summary: string): boolean {
  const written = summary.replace(/<(read|modified)-files>.*<\/\1-files>/gs, "");
  return written.split(TURN_HEADING).some((part) => part.trim() === "");
}

/** The repair on this branch that no compaction has followed yet. */
function findRepair({ sessionManager }: ExtensionContext): v.InferOutput<typeof Repair> | undefined {
  const entry = sessionManager
    .getBranch()
    .findLast(
      (candidate) =>
        candidate.type === "compaction" || (candidate.type === "custom" && candidate.customType === ENTRY_TYPE),
    );
  return entry?.type === "custom" && v.is(Repair, entry.data) ? entry.data : undefined;
}

/**
 * Pi takes an empty summary for a good one, and the history is gone without a word. This writes another.
 * A compaction can only be added at the end of a turn, so until then each request is corrected on its way out.
 */
export function installEmptySummaryRepair(pi: ExtensionAPI, guarded: Guarded): void {
  let asked: SessionBeforeCompactEvent | undefined;
  let pending: { draft: CompactionEntryDraft; stopCorrecting(): void } | undefined;

  const setPending = (repair: Omit<CompactionEntryDraft, "type"> | undefined): void => {
    pending?.stopCorrecting();
    pending = repair && {
      draft: { type: "compaction", ...repair },
      stopCorrecting: pi.on("context", ({ messages }) => ({
        messages: messages.map((message) =>
          message.role === "compactionSummary" ? { ...message, summary: repair.summary } : message,
        ),
      })),
    };
  };

  pi.on("before_agent_start", (_event, ctx) => setPending(findRepair(ctx)));
  pi.on("session_before_compact", (event, ctx) => {
    asked = event;
    event.preparation.previousSummary = findRepair(ctx)?.summary ?? event.preparation.previousSummary;
  });

  pi.on("session_compact", async ({ compactionEntry, fromExtension }, ctx) => {
    const answered = asked;
    asked = undefined;
    setPending(undefined);
    if (!answered || fromExtension || !isEmptySummary(compactionEntry.summary)) return;
    const { messagesToSummarize, turnPrefixMessages, previousSummary = "", firstKeptEntryId } = answered.preparation;
    const pieces = [...messagesToSummarize, ...turnPrefixMessages].map((message) => pieceOf([message]));
    const conversation = { pieces, tailStart: pieces.length, previousSummary, isCutAlready: true };
    const written = await summariseInSlices(pi, guarded, ctx, conversation, answered.signal);
    if (!written || written === "outage") return;
    const { summary, usage } = written;
    pi.appendEntry(ENTRY_TYPE, { summary, firstKeptEntryId });
    setPending({ summary, firstKeptEntryId, usage });
  });

  pi.on("turn_end", ({ entries }) => {
    const draft = pending?.draft;
    setPending(undefined);
    return draft && { entries: [draft, ...entries] };
  });
}
