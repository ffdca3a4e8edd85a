import type { CompactionEntryDraft, ExtensionAPI, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { Guarded } from "./install.ts";
import { pieceOf, summariseInSlices } from "./summariser.ts";

const TURN_HEADING = "\n\n---\n\n**Turn Context (split turn):**";

/** Whether the model gave no text for one of the parts that Pi builds a summary from. */
export function isEmptySummary(summary: string): boolean {
  const written = summary.replace(/<(read|modified)-files>.*<\/\1-files>/gs, "");
  return written.split(TURN_HEADING).some((part) => part.trim() === "");
}

/**
 * Pi takes an empty summary for a good one, and the history is gone without a word. This writes another.
 * An entry can only be added at the end of a turn, so until then each request is corrected on its way out.
 */
export function installEmptySummaryRepair(pi: ExtensionAPI, guarded: Guarded): void {
  let asked: SessionBeforeCompactEvent | undefined;
  let repair: CompactionEntryDraft | undefined;

  pi.on("session_before_compact", (event) => {
    asked = event;
    if (repair) event.preparation.previousSummary = repair.summary;
  });

  pi.on("session_compact", async ({ compactionEntry, fromExtension }, ctx) => {
    const answered = asked;
    [asked, repair] = [undefined, undefined];
    if (!answered || fromExtension || !isEmptySummary(compactionEntry.summary)) return;
    const { messagesToSummarize, turnPrefixMessages, previousSummary = "", firstKeptEntryId } = answered.preparation;
    const pieces = [...messagesToSummarize, ...turnPrefixMessages].map((message) => pieceOf([message]));
    const written = await summariseInSlices(
      pi,
      guarded,
      ctx,
      { pieces, tailStart: pieces.length, previousSummary, isCutAlready: true },
      answered.signal,
    );
    if (!written) return;
    const { summary, usage, unsummarised } = written;
    const draft: CompactionEntryDraft = {
      type: "compaction",
      summary,
      firstKeptEntryId,
      usage,
      details: { unsummarised },
    };
    repair = draft;
    const stopCorrecting = pi.on("context", ({ messages }) => {
      if (repair !== draft) return void stopCorrecting();
      return {
        messages: messages.map((message) => (message.role === "compactionSummary" ? { ...message, summary } : message)),
      };
    });
  });

  pi.on("turn_end", ({ entries }) => {
    const draft = repair;
    repair = undefined;
    return draft && { entries: [draft, ...entries] };
  });
}
