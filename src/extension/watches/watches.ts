import { randomUUID } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { shortId } from "../../base/ids.ts";
import { oneLine } from "../../base/plain.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { Reaper } from "../../process/reaper.ts";
import type { CallerSession } from "../session.ts";
import type { CheckResult, WatchEvent } from "./check.ts";
import { type NewChange, WatchRegistry } from "./registry.ts";
import { keepChecking, Slots } from "./schedule.ts";
import type { WatchSpec } from "./spec.ts";
import { expiresAt, newEvents, type Watch, whyFull } from "./state.ts";

const MAX_LIVE = 16;
/** Longer delays overflow `setTimeout`. */
const MAX_TIMER_MS = 2 ** 30;

/** Runs a watch's next check in a way that may refuse it. A person's own command needs none. */
export type GatedCheck = (watch: Pick<Watch, "id" | "spec" | "cursor">) => Promise<CheckResult>;

/** Keeps the checks that are running in step with what the registry says of a session's watches. */
export class Watches {
  readonly registry: WatchRegistry;
  readonly #session: CallerSession;
  readonly #slots = new Slots();
  readonly #reaper = new Reaper();
  readonly #problems = new Map<string, string>();
  /** `cursor` is ahead of the book's after an empty check, which writes nothing. */
  readonly #checking = new Map<string, { controller: AbortController; cursor: string | null }>();
  /** Kept after the abort, so that a resumed watch's first check cannot overlap the one being stopped. */
  readonly #loops = new Map<string, Promise<void>>();
  /** The results of checks that have run through the gates, until their watches take them. */
  readonly #checkedAlready = new Map<string, CheckResult>();
  readonly #times = new Map<string, { lastMs: number; nextMs: number }>();
  #expiry: NodeJS.Timeout | undefined;

  constructor(session: CallerSession) {
    this.#session = session;
    this.registry = new WatchRegistry(session);
  }

  /** Rebuilds from the current branch. With `pause`, live watches wait for a resume unless it spares them. */
  load(pause?: { reason: string; spares(watch: Watch): boolean }): void {
    for (const { controller } of this.#checking.values()) controller.abort();
    this.#checking.clear();
    this.#reaper.close();
    this.registry.replay();
    for (const watch of this.registry.live()) {
      if (!pause || watch.pause?.holdsDelivery || pause.spares(watch)) continue;
      this.registry.write({ type: "paused", id: watch.id, reason: pause.reason, holdsDelivery: true });
    }
    this.#reconcile();
  }

  /** Resolves when no check is running any more. */
  async close(): Promise<void> {
    clearTimeout(this.#expiry);
    for (const id of this.#checking.keys()) this.#orWarn(() => this.#halt(id));
    await Promise.all(this.#loops.values());
  }

  async start(given: WatchSpec, gatedCheck?: GatedCheck): Promise<Watch> {
    const { ctx } = this.#session;
    const { cwd: here, sessionId } = this.#session.caller;
    const refuse = (why: string): Refusal => new Refusal("unavailable", why);
    const file = ctx.sessionManager.getSessionFile();
    if (!ctx.hasUI)
      throw refuse(`Watches need a Pi that stays open, in TUI or RPC mode, and this one is in ${ctx.mode} mode.`);
    if (!file) throw refuse("Watches need a saved session. Start Pi without --no-session.");
    if (!existsSync(file))
      throw refuse("Watches need a saved session, and Pi saves one from its first message on. Send one first.");
    this.#checkRoom();
    const cwd = resolve(here, given.cwd ?? ".");
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new Refusal("invalid_input", `"cwd" names ${oneLine(cwd, 300)}, which is no folder.`);
    const id = randomUUID();
    const spec = { ...given, cwd };
    const result = await gatedCheck?.({ id, spec, cursor: null });
    // Other calls of the same message may have started watches meanwhile.
    this.#checkRoom();
    if (result) this.#checkedAlready.set(id, result);
    return this.#record({ type: "started", id, sessionId, at: Date.now(), spec });
  }

  /** For work that no call is waiting for, where a throw would take Pi down. */
  #orWarn(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#session.warn(error);
    }
  }

  #checkRoom(): void {
    if (this.registry.live().length < MAX_LIVE) return;
    throw new Refusal("unavailable", `This session has ${MAX_LIVE} live watches already. Stop one first.`);
  }

  async stop(watch: Watch): Promise<Watch> {
    const stopped = this.registry.isLive(watch) ? this.#record({ type: "ended", id: watch.id, how: "stopped" }) : watch;
    await this.#loops.get(watch.id);
    return stopped;
  }

  async resume(watch: Watch, gatedCheck?: GatedCheck): Promise<Watch> {
    if (!this.registry.isLive(watch))
      throw new Refusal("forbidden", `Watch ${shortId(watch.id)} has ended. Start a new one.`);
    if (gatedCheck && watch.pause && !watch.end) this.#checkedAlready.set(watch.id, await gatedCheck(watch));
    this.#problems.delete(watch.id);
    return watch.pause ? this.#record({ type: "resumed", id: watch.id }) : watch;
  }

  statusOf(watch: Watch): string {
    if (watch.end && !this.registry.isLive(watch)) return watch.end;
    if (watch.pause) return "paused";
    if (this.registry.pending(watch).length > 0) return "pending";
    return this.#problems.has(watch.id) ? "retrying" : "running";
  }

  /** When this Pi last checked the watch, and when it will again. */
  timesOf({ id }: Watch): { lastMs?: number; nextMs?: number } {
    const times = this.#times.get(id);
    return { lastMs: times?.lastMs, nextMs: this.#checking.has(id) ? times?.nextMs : undefined };
  }

  problemOf(watch: Watch): string | undefined {
    return this.registry.isLive(watch) ? (watch.pause?.reason ?? this.#problems.get(watch.id)) : undefined;
  }

  #record(change: NewChange): Watch {
    this.registry.write(change);
    this.#reconcile();
    return this.registry.find(change.id);
  }

  #reconcile(): void {
    const unended = (): Watch[] => this.registry.all().filter(({ end }) => !end);
    for (const watch of unended())
      if (Date.now() >= expiresAt(watch)) this.registry.write({ type: "ended", id: watch.id, how: "expired" });
    for (const watch of this.registry.all()) {
      if (watch.end || watch.pause) this.#halt(watch.id);
      else if (!this.#checking.has(watch.id)) this.#run(watch);
    }
    clearTimeout(this.#expiry);
    const delayMs = Math.min(...unended().map(expiresAt)) - Date.now();
    if (Number.isFinite(delayMs))
      this.#expiry = setTimeout(() => this.#orWarn(() => this.#reconcile()), Math.min(MAX_TIMER_MS, delayMs));
    this.#session.notices.deliverSoon();
    this.#session.events.emit("change");
  }

  #halt(id: string): void {
    const checking = this.#checking.get(id);
    if (!checking) return;
    checking.controller.abort();
    this.#checking.delete(id);
    if (this.#checking.size === 0) this.#reaper.close();
    const { end, cursor } = this.registry.find(id);
    if (!end && checking.cursor !== cursor) this.registry.write({ type: "advanced", id, cursor: checking.cursor });
  }

  #run(watch: Watch): void {
    const { id } = watch;
    const checking = { controller: new AbortController(), cursor: watch.cursor };
    this.#checking.set(id, checking);
    const firstResult = this.#checkedAlready.get(id);
    this.#checkedAlready.delete(id);
    const rounds = {
      firstResult,
      checked: (nextSeconds: number) =>
        this.#times.set(id, { lastMs: Date.now(), nextMs: Date.now() + nextSeconds * 1000 }),
      slots: this.#slots,
      reaper: this.#reaper,
      log: this.registry.logOf(watch),
      signal: checking.controller.signal,
      take: (events: readonly WatchEvent[], cursor: string | null) => {
        const full = this.#store(this.registry.find(id), events, cursor);
        if (full) return this.#pause(watch, full);
        checking.cursor = cursor;
        if (events.length > 0) this.#reconcile();
      },
      failing: (problem: string | undefined, isFinal: boolean) => {
        if (problem === undefined) this.#problems.delete(id);
        else this.#problems.set(id, problem);
        if (isFinal) this.#pause(watch, `five polls in a row failed. ${problem}`);
        else this.#session.events.emit("change");
      },
    };
    const crashed = (error: unknown): void => {
      checking.controller.abort();
      this.#checking.delete(id);
      this.registry.apply({ type: "paused", id, reason: messageOf(error), holdsDelivery: false });
      this.#session.warn(`Watch ${shortId(id)} is paused: ${messageOf(error)}`);
    };
    this.#loops.set(
      id,
      Promise.resolve(this.#loops.get(id))
        .then(() => keepChecking(watch, rounds))
        .catch(crashed),
    );
  }

  /** Gives the reason if the watch has no room for what is new. */
  #store(watch: Watch, reportedEvents: readonly WatchEvent[], cursor: string | null): string | undefined {
    const { id } = watch;
    const events = newEvents(watch, reportedEvents);
    if (events.length === 0) {
      // A check takes its baseline when it gets no cursor, and a second baseline would hide what came between.
      if (watch.cursor === null && cursor !== null) this.registry.write({ type: "advanced", id, cursor });
      return undefined;
    }
    const reported = reportedEvents.map((event) => event.id);
    const full = whyFull(watch, this.registry.pending(watch).length, reported, cursor);
    if (!full)
      this.registry.write({
        type: "found",
        id,
        batch: { key: `batch:${randomUUID()}`, at: Date.now(), events },
        cursor,
        reported,
      });
    return full;
  }

  #pause({ id, spec }: Watch, reason: string): void {
    this.#record({ type: "paused", id, reason, holdsDelivery: false });
    this.#session.warn(
      `Watch ${shortId(id)} (${oneLine(spec.name, 60)}) is paused: ${reason} Continue it with /pions watch resume ${shortId(id)}.`,
    );
  }
}
