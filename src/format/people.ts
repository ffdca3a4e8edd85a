import { oneLine } from "../base/plain.ts";
import type { LogRecord } from "../store/log-format.ts";
import { detailOf } from "./timeline.ts";

/** Who approved, steered or landed what, a line for each record. */
export function peopleLines(records: readonly LogRecord[]): string[] {
  const types = ["answered", "intervened", "sent", "landing", "carried", "discarded"];
  return records
    .filter(({ event }) => types.includes(event.type))
    .map(({ event }) => oneLine(`${event.type}: ${detailOf(event)}`, 400));
}
