import type { WatchEvent } from "./check.ts";
import type { Batch, Change, Pause } from "./entries.ts";
import type { WatchSpec } from "./spec.ts";

const MAX_REMEMBERED_IDS = 1000;
const MAX_UNDELIVERED_BATCHES = 16;
const MAX_BACKOFF_SECONDS = 300;

export interface Watch {
  readonly id: string;
  readonly spec: WatchSpec;
  readonly startedAt: number;
  readonly cursor: string | null;
  /** The remembered event ids, oldest first. The first `passed` of them are from before the cursor last advanced. */
  readonly ids: readonly string[];
  readonly passed: number;
  readonly batches: readonly Batch[];
  readonly pause?: Pause;
  /** Why there are no more checks. Batches still arrive, unless it was stopped. */
  readonly end?: "stopped" | "expired" | "done";
}

export function applyChange(watch: Watch | undefined, change: Change): Watch | undefined {
  if (change.type === "started")
    return { id: change.id, spec: change.spec, startedAt: change.at, cursor: null, ids: [], passed: 0, batches: [] };
  if (!watch) return undefined;
  switch (change.type) {
    case "found": {
      const end = watch.spec.mode === "once" ? "done" : watch.end;
      return {
        ...watch,
        ...remember(watch, change.reported, change.cursor),
        batches: [...watch.batches, change.batch],
        end,
      };
    }
    case "advanced":
      return { ...watch, ...remember(watch, [], change.cursor) };
    case "paused":
      return { ...watch, pause: change };
    case "resumed":
      return { ...watch, pause: undefined };
    case "ended":
      return { ...watch, end: change.how };
  }
}

/** Makes room only by forgetting ids that the cursor has passed and that this check did not report again. */
export function remember(
  watch: Watch,
  reported: readonly string[],
  cursor: string | null,
): Pick<Watch, "ids" | "passed" | "cursor"> {
  const again = new Set(reported);
  const earlier = watch.ids.filter((id) => !again.has(id));
  const passed =
    cursor === watch.cursor ? watch.ids.slice(0, watch.passed).filter((id) => !again.has(id)).length : earlier.length;
  const forgotten = Math.min(passed, Math.max(0, earlier.length + again.size - MAX_REMEMBERED_IDS));
  return { ids: [...earlier.slice(forgotten), ...again], passed: passed - forgotten, cursor };
}

export function whyFull(
  watch: Watch,
  undeliveredBatches: number,
  reported: readonly string[],
  cursor: string | null,
): string | undefined {
  if (undeliveredBatches >= MAX_UNDELIVERED_BATCHES) return `${MAX_UNDELIVERED_BATCHES} batches are undelivered.`;
  if (remember(watch, reported, cursor).ids.length <= MAX_REMEMBERED_IDS) return undefined;
  return `it remembers ${MAX_REMEMBERED_IDS} event ids, and can forget none until a poll advances a cursor.`;
}

export function newEvents(watch: Watch, events: readonly WatchEvent[]): WatchEvent[] {
  if (events.length === 0) return [];
  const seen = new Set(watch.ids);
  return events.filter(({ id }) => !seen.has(id) && seen.add(id));
}

export function undelivered(watch: Watch, told: ReadonlySet<string>): Batch[] {
  return watch.end === "stopped" ? [] : watch.batches.filter(({ key }) => !told.has(key));
}

export function expiresAt({ spec, startedAt }: Watch): number {
  return startedAt + (spec.maxDurationSeconds ?? Number.POSITIVE_INFINITY) * 1000;
}

export function delaySeconds(intervalSeconds: number, failures: number): number {
  return Math.max(intervalSeconds, Math.min(MAX_BACKOFF_SECONDS, intervalSeconds * 2 ** failures));
}
