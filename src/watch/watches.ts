import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as v from "valibot";
import type { CallerSession } from "../extension/session.ts";
import { SHORT_ID_CHARS, shortId } from "../operation/limits.ts";
import { messageOf, Refusal } from "../operation/refusal.ts";
import { clip, oneLine } from "../text/plain.ts";
import type { WatchEvent } from "./check.ts";
import { WatchLog } from "./log.ts";
import { keepChecking, Slots } from "./schedule.ts";
import type { WatchSpec } from "./spec.ts";
import {
  applyChange,
  type Batch,
  Change,
  expiresAt,
  MAX_REMEMBERED_IDS,
  MAX_UNDELIVERED_BATCHES,
  newEvents,
  remember,
  undelivered,
  type Watch,
} from "./state.ts";

const ENTRY_TYPE = "pions-watch-state";
const MAX_LIVE = 16;
const MAX_ENDED_LISTED = 32;
/** Longer delays overflow `setTimeout`. */
const MAX_TIMER_MS = 2 ** 30;

type Unversioned<Kind> = Kind extends unknown ? Omit<Kind, "v"> : never;

/** A session's watches. Their state is the session's branch; what is here besides is timers and running checks. */
export class Watches {
  readonly #session: CallerSession;
  readonly #slots = new Slots();
  readonly #watches = new Map<string, Watch>();
  readonly #logs = new Map<string, WatchLog>();
  readonly #problems = new Map<string, string>();
  readonly #checking = new Map<string, AbortController>();
  /** Kept after the abort, so that a resumed watch's first check cannot overlap the one being stopped. */
  readonly #loops = new Map<string, Promise<void>>();
  #expiry: NodeJS.Timeout | undefined;

  constructor(session: CallerSession) {
    this.#session = session;
  }

  /** Rebuilds from the current branch. With `pause`, live watches wait for a resume unless it spares them. */
  load(pause?: { reason: string; spares(watch: Watch): boolean }): void {
    for (const id of this.#checking.keys()) this.#halt(id);
    this.#watches.clear();
    for (const entry of this.#session.ctx.sessionManager.getBranch()) {
      if (entry.type !== "custom" || entry.customType !== ENTRY_TYPE || !v.is(Change, entry.data)) continue;
      // A fork has its origin's entries, and must not run them.
      if (entry.data.type !== "started" || entry.data.sessionId === this.#session.id)
        this.#apply(v.parse(Change, entry.data));
    }
    for (const watch of pause ? this.live() : []) {
      if (pause && !watch.pause?.holdsDelivery && !pause.spares(watch))
        this.#write({ type: "paused", id: watch.id, reason: pause.reason, holdsDelivery: true });
    }
    this.#reconcile();
  }

  /** Resolves when no check is running any more. */
  async close(): Promise<void> {
    clearTimeout(this.#expiry);
    for (const id of this.#checking.keys()) this.#halt(id);
    await Promise.all(this.#loops.values());
  }

  start(given: WatchSpec): Watch {
    const { ctx, cwd: here, id: sessionId } = this.#session;
    if (!ctx.hasUI)
      throw new Refusal(
        "unavailable",
        `Watches need a Pi that stays open, in TUI or RPC mode, and this one is in ${ctx.mode} mode.`,
      );
    if (!ctx.sessionManager.getSessionFile())
      throw new Refusal("unavailable", "Watches need a saved session. Start Pi without --no-session.");
    if (this.live().length >= MAX_LIVE)
      throw new Refusal("unavailable", `This session has ${MAX_LIVE} live watches already. Stop one first.`);
    const cwd = resolve(here, given.cwd ?? ".");
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new Refusal("invalid_input", `"cwd" names ${oneLine(cwd, 300)}, which is no folder.`);
    return this.#record({ type: "started", id: randomUUID(), sessionId, at: Date.now(), spec: { ...given, cwd } });
  }

  async stop(watch: Watch): Promise<Watch> {
    const stopped = this.isLive(watch) ? this.#record({ type: "ended", id: watch.id, how: "stopped" }) : watch;
    await this.#loops.get(watch.id);
    return stopped;
  }

  resume(watch: Watch): Watch {
    if (!this.isLive(watch)) throw new Refusal("forbidden", `Watch ${shortId(watch.id)} has ended. Start a new one.`);
    this.#problems.delete(watch.id);
    return watch.pause ? this.#record({ type: "resumed", id: watch.id }) : watch;
  }

  find(given: string): Watch {
    const prefix = given.trim().toLowerCase();
    const [found, another] = [...this.#watches.values()].filter(
      ({ id }) => prefix.length >= SHORT_ID_CHARS && id.startsWith(prefix),
    );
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
    return [...this.#watches.values()].filter((watch) => this.isLive(watch));
  }

  /** Newest first. */
  listed(withEnded: boolean): Watch[] {
    const ended = withEnded
      ? [...this.#watches.values()].filter((watch) => !this.isLive(watch)).slice(-MAX_ENDED_LISTED)
      : [];
    return [...ended, ...this.live()].reverse();
  }

  statusOf(watch: Watch): string {
    if (watch.end && !this.isLive(watch)) return watch.end;
    if (watch.pause) return "paused";
    if (this.pending(watch).length > 0) return "pending";
    return this.#problems.has(watch.id) ? "retrying" : "running";
  }

  problemOf(watch: Watch): string | undefined {
    return this.isLive(watch) ? (watch.pause?.reason ?? this.#problems.get(watch.id)) : undefined;
  }

  logOf(watch: Watch): WatchLog {
    const warn = (error: unknown): void =>
      this.#session.warn(`The log of watch ${shortId(watch.id)} cannot be written: ${messageOf(error)}`);
    const log = this.#logs.get(watch.id) ?? new WatchLog(watch, warn);
    this.#logs.set(watch.id, log);
    return log;
  }

  #apply(change: Change): Watch | undefined {
    const watch = applyChange(this.#watches.get(change.id), change);
    if (watch) this.#watches.set(change.id, watch);
    return watch;
  }

  #write(given: Unversioned<Change>): Watch {
    const change: Change = { v: 1, ...given };
    this.#session.pi.appendEntry(ENTRY_TYPE, change);
    const watch = this.#apply(change);
    if (!watch) throw new Error(`There is no watch ${change.id}`);
    const events = change.type === "found" ? change.batch.events : undefined;
    const note = {
      reason: watch.pause?.reason,
      end: watch.end,
      events: events?.map(({ id, summary }) => ({ id, summary })),
    };
    this.logOf(watch).write(change.type, note, () => ({
      data: events?.map(({ data }) => clip(JSON.stringify(data ?? null), 512)),
    }));
    return watch;
  }

  #record(change: Unversioned<Change>): Watch {
    const watch = this.#write(change);
    this.#reconcile();
    return this.#watches.get(watch.id) ?? watch;
  }

  /** Makes the running checks and the timers agree with the state. */
  #reconcile(): void {
    for (const { id } of [...this.#watches.values()].filter((watch) => !watch.end && Date.now() >= expiresAt(watch)))
      this.#write({ type: "ended", id, how: "expired" });
    for (const watch of this.#watches.values()) {
      if (watch.end || watch.pause) this.#halt(watch.id);
      else if (!this.#checking.has(watch.id)) this.#run(watch);
    }
    clearTimeout(this.#expiry);
    const nextMs = Math.min(...[...this.#watches.values()].filter(({ end }) => !end).map(expiresAt));
    if (Number.isFinite(nextMs))
      this.#expiry = setTimeout(
        () => this.#unattended(() => this.#reconcile()),
        Math.min(MAX_TIMER_MS, nextMs - Date.now()),
      );
    this.#session.courier.poke();
    this.#session.events.emit("change");
  }

  /** Work that no call is waiting for. A session file that cannot be written must not take Pi down. */
  #unattended(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#session.warn(error);
    }
  }

  #halt(id: string): void {
    this.#checking.get(id)?.abort();
    this.#checking.delete(id);
  }

  #run(watch: Watch): void {
    const { id } = watch;
    const controller = new AbortController();
    this.#checking.set(id, controller);
    const loop = Promise.resolve(this.#loops.get(id)).then(() =>
      keepChecking(watch, {
        slots: this.#slots,
        log: this.logOf(watch),
        signal: controller.signal,
        take: ({ events }, cursor) => this.#take(this.find(id), events, cursor),
        failing: (problem, isFinal) => {
          if (problem === undefined) this.#problems.delete(id);
          else this.#problems.set(id, problem);
          if (isFinal) this.#pause(watch, `five checks in a row failed. ${problem}`);
          else this.#session.events.emit("change");
        },
      }),
    );
    const crashed = (error: unknown): void => {
      this.#halt(id);
      this.#apply({ v: 1, type: "paused", id, reason: messageOf(error), holdsDelivery: false });
      this.#session.warn(`Watch ${shortId(id)} is paused: ${messageOf(error)}`);
    };
    this.#loops.set(id, loop.catch(crashed));
  }

  #take(watch: Watch, reportedEvents: readonly WatchEvent[], cursor: string | null): void {
    const events = newEvents(watch, reportedEvents);
    if (events.length === 0) return;
    const reported = reportedEvents.map(({ id }) => id);
    if (this.pending(watch).length >= MAX_UNDELIVERED_BATCHES)
      return this.#pause(watch, `${MAX_UNDELIVERED_BATCHES} batches are undelivered.`);
    if (remember(watch, reported, cursor).ids.length > MAX_REMEMBERED_IDS) {
      return this.#pause(
        watch,
        `it remembers ${MAX_REMEMBERED_IDS} event ids, and can forget none until its check advances a cursor.`,
      );
    }
    this.#record({
      type: "found",
      id: watch.id,
      batch: { key: `batch:${randomUUID()}`, at: Date.now(), events },
      cursor,
      reported,
    });
  }

  #pause({ id, spec }: Watch, reason: string): void {
    this.#record({ type: "paused", id, reason, holdsDelivery: false });
    this.#session.warn(
      `Watch ${shortId(id)} (${oneLine(spec.name, 60)}) is paused: ${reason} Continue it with /pions watch resume ${shortId(id)}.`,
    );
  }
}
