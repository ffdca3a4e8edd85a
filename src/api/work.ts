import { EventEmitter } from "node:events";
import type { Refusal } from "../base/refusal.ts";
import { adoptOwnerless } from "../client/adoption.ts";
import { snapshotOf } from "../client/observe.ts";
import { ownedHere, type Snapshot } from "../client/owned-here.ts";
import type { Caller, OwnOperation } from "../config/caller.ts";
import { DEFAULT_SETTINGS } from "../config/settings.ts";
import { WorkerQueue } from "../owner/queue.ts";
import { type OperationFolder, RepositoryStore } from "../store/layout.ts";
import { foldersAskedBy } from "../store/summaries.ts";
import { Drafts } from "./drafts.ts";
import { Tracker } from "./tracker.ts";

/** What the API must know of whoever calls it. */
export interface CallerSource {
  readonly repository: string;
  readonly sessionId: string;
  readonly own: OwnOperation | undefined;
  /** Asked at each call, since settings, tools and the model may have changed. */
  describe(): Promise<Caller>;
}

/** What this process's earlier sessions left unfinished. Those workers still count toward its `maxWorkers`. */
let leftBehind: readonly OperationFolder[] = [];

/** One caller's unfinished work: its queue, its drafts, and the operations that it observes. */
export class Work {
  readonly source: CallerSource;
  readonly store: RepositoryStore;
  readonly queue: WorkerQueue;
  readonly tracker: Tracker;
  readonly drafts = new Drafts(this);
  /** The starts that have begun and are not operations yet. */
  readonly starting = new Set<Promise<unknown>>();
  /** `lost` means that an operation can be observed no more. */
  readonly events = new EventEmitter<{ operation: [Snapshot, Snapshot | undefined]; lost: [Refusal]; closed: [] }>();
  readonly #earlierSessions = new Tracker({ change: () => this.queue.admit(), drop: () => this.queue.admit() });
  #isClosed = false;

  constructor(source: CallerSource) {
    this.source = source;
    this.store = RepositoryStore.of(source.repository);
    this.queue = new WorkerQueue(DEFAULT_SETTINGS.maxWorkers, () => this.#ownedElsewhere());
    this.tracker = new Tracker({
      change: (snapshot, previous) => {
        if (snapshot.operation.end) this.queue.admit();
        this.events.emit("operation", snapshot, previous);
      },
      drop: (refusal) => {
        this.queue.admit();
        this.events.emit("lost", refusal);
      },
    });
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** The operation as it is on disk, with its worker's progress if this caller observes it. */
  snapshot(folder: OperationFolder): Snapshot {
    return { progress: this.tracker.get(folder.id)?.progress, ...snapshotOf(folder) };
  }

  /** Picks up what this session asked for earlier, and finds an owner for whatever has none. */
  async resume(isKnownToHaveEnded: (operationId: string) => boolean): Promise<void> {
    const folders = foldersAskedBy(this.store, this.source.sessionId);
    const wanted = folders.filter(({ id }) => !isKnownToHaveEnded(id));
    await adoptOwnerless(this.store);
    this.queueBehind(leftBehind.filter((left) => !folders.some(({ id }) => id === left.id)));
    for (const folder of wanted) this.tracker.track(folder);
  }

  /** Counts these operations, which other processes own, toward this caller's `maxWorkers`. */
  queueBehind(folders: readonly OperationFolder[]): void {
    for (const folder of folders) this.#earlierSessions.track(folder);
  }

  /** Ends the drafts, and hands every operation to a detached owner. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.events.emit("closed");
    leftBehind = [this.tracker, this.#earlierSessions].flatMap((tracker) => tracker.stop());
    await this.queue.handOver(this.drafts.abandonAll());
  }

  #ownedElsewhere(): OperationFolder[] {
    const isElsewhere = ({ folder, operation }: Snapshot): boolean =>
      !ownedHere.has(folder.id) && operation.state !== "unknown";
    return [...this.tracker.unfinished, ...this.#earlierSessions.unfinished]
      .filter(isElsewhere)
      .map(({ folder }) => folder);
  }
}
