import { Refusal } from "../../base/refusal.ts";
import { withClaim } from "../../owner/ended.ts";
import { Journal } from "../../store/journal.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { readOperation } from "../../store/read.ts";
import { indexThread, retireSoon } from "./apply.ts";
import { findLateEdits } from "./late-edits.ts";
import type { ChangeOutcome } from "./outcome.ts";
import { checkNewest, readDiff } from "./recorded.ts";

/** Drops unlanded work. Its diff stays on record, and it can still be landed. */
export function discard(folder: OperationFolder, by: string): Promise<ChangeOutcome> {
  readDiff(readOperation(folder));
  return withClaim(folder, async (claim) => {
    const journal = Journal.resume(folder);
    const { landed, landing, isDiscarded } = journal.stored.operation;
    if (landed || landing) throw new Refusal("forbidden", `Operation ${folder.id} is landed. Undo that first.`);
    checkNewest(journal.stored);
    if (!isDiscarded) journal.append({ type: "discarded", by });
    indexThread(journal.stored);
    const lateEdits = await findLateEdits(journal.stored);
    await retireSoon(journal.stored, claim);
    return { type: "discarded", stored: journal.stored, lateEdits };
  });
}
