import { oneLine } from "../../base/plain.ts";
import { statusAt } from "../../format/record.ts";
import type { CallerSession } from "../session.ts";

const MAX_LISTED = 30;

/** A summary may leave out the work that the model is waiting for, so this follows every compaction. */
export function remindOfUnfinished({ pi, work }: CallerSession): void {
  const unfinished = work.tracker.unfinished.map(statusAt);
  if (unfinished.length === 0) return;
  const lines = unfinished.slice(0, MAX_LISTED).map(({ operationId, name, state, activity = "" }) => {
    const block = state === "blocked" ? `\n> ${oneLine(activity, 500)}` : "";
    return `${operationId} ${JSON.stringify(name)} ${state}${block}`;
  });
  const more = unfinished.length > MAX_LISTED ? ["pions_operation lists the rest."] : [];
  const content = ["Pions: work that you delegated is unfinished. Do not ask for it again.", ...lines, ...more].join(
    "\n",
  );
  pi.sendMessage({ customType: "pions-unfinished", content, display: false }, { triggerTurn: false });
}
