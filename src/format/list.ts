import { count, dollars, duration, tokens } from "../base/figures.ts";
import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import type { Summary } from "../store/summaries.ts";

/** The name goes last, because its width on a screen is not its length. */
export function listLine(
  summary: Summary,
  paintState: (state: string, shown: string) => string = (_, shown) => shown,
): string {
  const { operationId, state, requestedAt, endedAt, name, closed, reason, unmet, work } = summary;
  const notes = [unmet && `${unmet} unmet`, reason !== state && reason, closed && "closed"].filter(Boolean).join(", ");
  return [
    shortId(operationId),
    paintState(state, state.padEnd(9)),
    `${duration(Date.now() - requestedAt)} ago`.padStart(10),
    duration((endedAt ?? Date.now()) - requestedAt).padStart(6),
    tokens(summary.tokens).padStart(10),
    dollars(summary.costUsd).padStart(7),
    oneLine(`${work ? `[${work}] ` : ""}${name}${notes ? ` (${notes})` : ""}`, 120),
  ].join("  ");
}

export function totalsOf(summaries: readonly Summary[]): { operations: number; tokens: number; costUsd: number } {
  const sum = (key: "tokens" | "costUsd"): number => summaries.reduce((total, summary) => total + summary[key], 0);
  return { operations: summaries.length, tokens: sum("tokens"), costUsd: sum("costUsd") };
}

export function totalsLine(summaries: readonly Summary[], shown: number): string {
  const totals = totalsOf(summaries);
  const amount = `${count(totals.operations, "operation")}${shown < totals.operations ? ` (${shown} shown)` : ""}`;
  return [amount, tokens(totals.tokens), dollars(totals.costUsd)].join(" · ");
}
