import * as v from "valibot";
import { SHORT_ID_CHARS, shortId } from "../../base/ids.ts";
import { clip, oneLine } from "../../base/plain.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import type { CallerSession } from "../session.ts";
import { type Batch, Change } from "./entries.ts";
import { WatchLog } from "./log.ts";
import { applyChange, undelivered, type Watch } from "./state.ts";

const ENTRY_TYPE = "pions-watch-state";
const MAX_ENDED_LISTED = 32;

type Unversioned<Kind> = Kind extends unknown ? Omit<Kind, "v"> : never;
export type NewChange = Unversioned<Change>;

/** A session's watches as its current branch has them. It runs nothing. */
export class WatchRegistry {
  readonly #session: CallerSession;
  readonly #watches = new Map<string, Watch>();
  readonly #logs = new Map<string, WatchLog>();

  constructor(session: CallerSession) {
    this.#session = session;
  }

  replay(): void {
    this.#watches.clear();
    for (const entry of this.#session.ctx.sessionManager.getBranch()) {
      const change =
        entry.type === "custom" && entry.customType === ENTRY_TYPE ? v.safeParse(Change, entry.data) : undefined;
      if (!change?.success) continue;
      // A fork has its origin's entries, and must not run them.
      if (change.output.type !== "started" || change.output.sessionId === this.#session.caller.sessionId)
        this.apply(change.output);
    }
  }

  /** In memory only. */
  apply(change: NewChange): Watch | undefined {
    const watch = applyChange(this.#watches.get(change.id), { v: 1, ...change });
    if (watch) this.#watches.set(change.id, watch);
    return watch;
  }

  write(change: NewChange): void {
    this.#session.pi.appendEntry(ENTRY_TYPE, { v: 1, ...change });
    const watch = this.apply(change);
    if (!watch) return;
    const events = change.type === "found" ? change.batch.events : undefined;
    const note = {
      reason: watch.pause?.reason,
      end: watch.end,
      events: events?.map(({ id, summary }) => ({ id, summary })),
    };
    this.logOf(watch).write(change.type, note, () => ({
      data: events?.map(({ data }) => clip(JSON.stringify(data ?? null), 512)),
    }));
  }

  all(): Watch[] {
    return [...this.#watches.values()];
  }

  find(given: string): Watch {
    const prefix = given.trim().toLowerCase();
    const [found, another] = this.all().filter(({ id }) => prefix.length >= SHORT_ID_CHARS && id.startsWith(prefix));
    if (found && !another) return found;
    throw new Refusal(
      "not_found",
      `"${oneLine(given, 60)}" names no one watch of this session. List them to find its id.`,
    );
  }

  pending(watch: Watch): Batch[] {
    return watch.batches.length > 0 ? undelivered(watch, this.#session.ledger.read()) : [];
  }

  isLive(watch: Watch): boolean {
    return !watch.end || this.pending(watch).length > 0;
  }

  live(): Watch[] {
    return this.all().filter((watch) => this.isLive(watch));
  }

  /** Newest first. */
  listed(withEnded: boolean): Watch[] {
    const ended = withEnded ? this.all().filter((watch) => !this.isLive(watch)) : [];
    return [...ended.slice(-MAX_ENDED_LISTED), ...this.live()].reverse();
  }

  logOf(watch: Watch): WatchLog {
    const warn = (error: unknown): void =>
      this.#session.warn(`The log of watch ${shortId(watch.id)} cannot be written: ${messageOf(error)}`);
    const log = this.#logs.get(watch.id) ?? new WatchLog(watch, warn);
    this.#logs.set(watch.id, log);
    return log;
  }
}
