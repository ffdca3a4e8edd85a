import { oneLine } from "../base/plain.ts";
import type { OperationEvent } from "../operation/events.ts";
import type { LogRecord } from "../store/log-format.ts";
import { detailOf } from "./timeline.ts";

/** Who approved, steered or landed what, a line for each record. */
export function peopleLines(records: readonly LogRecord[]): string[] {
  return records.flatMap(({ event }) => {
    const line = lineOf(event);
    return line ? oneLine(line, 400) : [];
  });
}

function lineOf(event: OperationEvent): string | undefined {
  if (event.type === "landing")
    return `${event.action === "land" ? "landed" : "undone"}${event.isForced ? " with --force" : ""} by ${event.by}`;
  if (event.type === "applied")
    return event.outcome === "taken_back" ? "that was taken back, and changed nothing" : undefined;
  if (event.type === "intervened" || event.type === "carried") return detailOf(event);
  return ["answered", "sent", "discarded"].includes(event.type) ? `${event.type} ${detailOf(event)}` : undefined;
}
