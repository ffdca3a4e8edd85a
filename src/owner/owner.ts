import { rmSync } from "node:fs";
import { afterAwake } from "../base/awake.ts";
import { logFailure } from "../base/diagnostics.ts";
import { shortId } from "../base/ids.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { type LocalOwner, ownedHere, type Snapshot } from "../client/owned-here.ts";
import { decide, type Effect, type Input, START_TIMEOUT_MS } from "../operation/decide.ts";
import { decideDraft, isSpent, NEW_DRAFT } from "../operation/draft.ts";
import type { Requested } from "../operation/events.ts";
import { fittingOf } from "../operation/fitting.ts";
import { WRAP_UP_MS } from "../operation/limits.ts";
import { ownIdentity, probe } from "../process/identity.ts";
import { type Claim, releaseClaim } from "../store/claims.ts";
import { type DraftClaim, markFinished, removeFolder } from "../store/drafts.ts";
import { Journal } from "../store/journal.ts";
import { readPlacement } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";
import { noteTrouble } from "../store/trouble.ts";
import { findLaunchObstacle, type LaunchContext, launchWorker, type Plan } from "./launch.ts";
import { OwnerServer } from "./server.ts";
import { cleanUp, stopDraft, stopOperation } from "./stopping.ts";
import { Turns } from "./turns.ts";

const CATCH_UP_MS = 1000;

/**
 * Drives one operation: puts each decision on disk, then carries it out (invariant 1).
 * Until `submit` or `resume` it holds only a draft, whose worker may boot but gets no task.
 */
export class Owner implements LocalOwner {
  readonly folder: OperationFolder;
  readonly claim: Claim | DraftClaim;
  readonly launchContext: LaunchContext | undefined;
  readonly released: Promise<unknown>;
  readonly #server: OwnerServer;
  /** All that writes the log or gives it up takes a turn, so nothing comes between a decision and its record. */
  readonly #turns = new Turns();
  readonly #subscribers = new Set<() => void>();
  /** For each deadline, the function that calls it off. */
  readonly #deadlines = new Map<"start" | "limit", () => void>();
  /** Interrupts the making of a worktree, which is all that can be slow in a launch. */
  readonly #launchStopper = new AbortController();
  #draft = NEW_DRAFT;
  #journal: Journal | undefined;
  #launch: Promise<void> | undefined;
  #stop: Promise<void> | undefined;

  #resolveReleased: ((error: unknown) => void) | undefined;

  constructor(folder: OperationFolder, claim: Claim | DraftClaim, launchContext: LaunchContext | undefined) {
    this.folder = folder;
    this.claim = claim;
    this.launchContext = launchContext;
    this.released = new Promise((resolve) => {
      this.#resolveReleased = resolve;
    });
    this.#server = new OwnerServer(folder, claim.socket, {
      input: (input, result) => this.dispatch(input, result),
      progress: () => this.#notify(),
      error: (error) => this.#giveUpInTurn(error),
    });
    ownedHere.set(folder.id, this);
  }

  get snapshot(): Snapshot | undefined {
    return this.#journal && { ...this.#journal.stored, progress: this.#server.progress };
  }

  /** For a draft: whether its worker has failed or gone before it could get a task. */
  get isSpent(): boolean {
    const worker = readPlacement(this.folder)?.worker;
    const isGone = !this.#server.connected && worker !== undefined && probe(worker) === "gone";
    return isGone || isSpent(this.#draft);
  }

  subscribe(onChange: () => void): () => void {
    this.#subscribers.add(onChange);
    return () => this.#subscribers.delete(onChange);
  }

  /** For a queued operation: why its worker could not be launched now, if it could not. */
  async findObstacle(): Promise<string | undefined> {
    const config = this.snapshot?.operation.request.resolved;
    return config && this.launchContext && findLaunchObstacle(config, this.launchContext);
  }

  launch(plan: Plan): void {
    const { launchContext } = this;
    if (!launchContext) throw new Error("An owner without the caller's environment cannot launch");
    this.#launch ??= launchWorker(this.folder, plan, launchContext, this.#launchStopper.signal).then(
      () => this.#inBackground(this.#server.expectWorker()),
      (error) => void this.dispatch({ type: "unlaunched", problem: messageOf(error) }),
    );
  }

  /** Turns the draft into an operation. If this fails, the draft is still to be discarded. */
  submit(request: Requested, task: Uint8Array): Promise<void> {
    return this.#turns.take(async () => {
      if (!this.#resolveReleased) throw new Refusal("unavailable", "The worker's launch was given up. Ask again.");
      if ("synced" in this.claim) await this.claim.synced;
      this.#journal = await Journal.create(this.folder, request, task);
      if (!request.queued) this.#perform("launch", this.#journal.stored);
      for (const input of this.#draft.inputs) await this.#handle(input);
    });
  }

  /** Carries on from an earlier owner's log. */
  resume(): void {
    try {
      this.#journal = Journal.resume(this.folder);
    } catch (error) {
      return this.#giveUp(error);
    }
    void this.dispatch({ type: "adopt", owner: ownIdentity(), hasEnvironment: this.launchContext !== undefined });
  }

  /** Resolves once the input is on disk and acted on, or moot. False if this owner cannot put it there. */
  dispatch(input: Input, result?: Uint8Array): Promise<boolean> {
    return this.#turns.take(() => this.#handle(input, result));
  }

  /** Ends a draft, leaving no operation, session or workspace. */
  async discard(sessionId?: string): Promise<void> {
    const { folder } = this;
    try {
      this.#launchStopper.abort();
      await this.#launch;
      this.#server.tellWorker({ type: "exit" });
      await stopDraft(folder, this.#server.connected);
      rmSync(folder.store.session(folder.id), { force: true });
      removeFolder(folder, sessionId);
      this.#leave(undefined);
    } catch (error) {
      this.#giveUp(error);
    }
  }

  /** Stops writing but keeps the claim, for the caller to pass on. False if it had let go already. */
  async letGo(): Promise<boolean> {
    // An admission that is being recorded is about to launch.
    await this.#turns.settled();
    await this.#launch;
    return this.#turns.take(() => this.#leave(undefined));
  }

  async #handle(input: Input, result?: Uint8Array): Promise<boolean> {
    const journal = this.#journal;
    if (!this.#resolveReleased) return false;
    if (!journal) {
      const { draft, standsBy } = decideDraft(this.#draft, input);
      this.#draft = draft;
      if (standsBy) this.#server.tellWorker({ type: "standby" });
      return true;
    }
    try {
      const { record, effects } = decide(journal.stored.operation, input);
      for (const event of record) await journal.record(event, result);
      for (const effect of effects) this.#perform(effect, journal.stored, input);
      if (record.length === 0) return true;
    } catch (error) {
      this.#giveUp(error);
      return false;
    }
    this.#server.tellObservers({ type: "changed" });
    this.#notify();
    return true;
  }

  #perform(effect: Effect, stored: Stored, input?: Input): void {
    const { operation } = stored;
    switch (effect) {
      case "launch":
        this.launch(operation.request);
        // A checkout takes as long as it takes.
        if (!operation.request.resolved.worktree) return this.#setDeadlines(stored);
        return void this.#launch?.then(() => this.#setDeadlines(stored));
      case "expect":
        this.#setDeadlines(stored);
        return this.#inBackground(this.#server.expectWorker());
      case "refit":
        return this.#server.tellWorker({ type: "refit", fitting: fittingOf(operation.request.resolved) });
      case "instruct":
        return this.#server.instruct(operation);
      case "relay":
        if (input?.type === "answer") this.#server.tellWorker(input);
        return;
      case "await_start":
        return this.#setDeadline("start", START_TIMEOUT_MS);
      case "dismiss":
        return this.#server.tellWorker({ type: "exit", acceptanceId: operation.acceptance?.acceptanceId });
      case "stop":
        this.#stop ??= this.#stopOperation(stored);
        return this.#inBackground(this.#stop);
      case "clean":
        return this.#inBackground(
          cleanUp(stored, this.claim).then((workspace) => this.dispatch({ type: "cleaned", workspace })),
        );
      case "release":
        markFinished(this.folder);
        releaseClaim(this.folder, this.claim);
        this.#leave(undefined);
    }
  }

  async #stopOperation(stored: Stored): Promise<void> {
    this.#launchStopper.abort();
    if (!stored.operation.worker) await this.#launch;
    const stopped = await stopOperation(stored, this.#server.connected);
    await this.dispatch({ type: "stopped", ...stopped, evidence: this.#server.progress?.evidence });
  }

  #setDeadline(of: "start" | "limit", delayMs: number): void {
    const after = (ms: number, then: () => void): void => {
      this.#deadlines.get(of)?.();
      this.#deadlines.set(of, afterAwake(ms, then));
    };
    // After a pause of this process, timers run before the frames that came meanwhile are read.
    after(delayMs, () => after(CATCH_UP_MS, () => void this.dispatch({ type: "deadline", of })));
  }

  #setDeadlines({ operation }: Stored): void {
    if (!this.#resolveReleased) return;
    this.#setDeadline("start", START_TIMEOUT_MS);
    // The worker keeps its own limits, and this is for one that hangs. Each owner gives it the whole time anew,
    // since the wall clock cannot tell how much of it has been used.
    const { minutes } = operation.request.resolved.limits;
    if (minutes) this.#setDeadline("limit", minutes * 60_000 + 2 * WRAP_UP_MS + START_TIMEOUT_MS);
  }

  #inBackground(work: Promise<unknown>): void {
    work.catch((error) => this.#giveUpInTurn(error));
  }

  /** The claim must outlast a record that is on its way to the disk (invariant 7). */
  #giveUpInTurn(error: unknown): void {
    void this.#turns.take(() => this.#giveUp(error));
  }

  /** Writes and acknowledges nothing more (invariant 8). The worker keeps its frames for the next owner. */
  #giveUp(error: unknown): void {
    if (!this.#resolveReleased) return;
    logFailure(`carry operation ${shortId(this.folder.id)} on`, error);
    try {
      releaseClaim(this.folder, this.claim);
      noteTrouble(this.folder, error);
      this.#leave(error);
    } catch (releaseError) {
      // A claim that could not be released lasts as long as this process does.
      this.#leave(new AggregateError([error, releaseError], messageOf(error)));
    }
  }

  #leave(error: unknown): boolean {
    const resolve = this.#resolveReleased;
    if (!resolve) return false;
    this.#resolveReleased = undefined;
    ownedHere.delete(this.folder.id);
    for (const callOff of this.#deadlines.values()) callOff();
    this.#server.close();
    resolve(error);
    return true;
  }

  #notify(): void {
    for (const subscriber of this.#subscribers) subscriber();
  }
}
