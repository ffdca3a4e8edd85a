import { oneLine } from "../base/plain.ts";

const MAX_NAMED = 20;

/** The first of these names on one line, and how many more there are. */
export function some(items: readonly string[], more = 0): string {
  const rest = Math.max(0, items.length - MAX_NAMED) + more;
  const named = items.slice(0, MAX_NAMED).map((item) => oneLine(item, 100));
  return named.join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
