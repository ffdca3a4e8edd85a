import { setTimeout as sleep } from "node:timers/promises";
import { asRefusal, type Refusal } from "../operation/refusal.ts";
import { follow } from "../owner/client.ts";
import type { Snapshot } from "../owner/owned-here.ts";
import type { Folder } from "../store/layout.ts";
import { endKey } from "./news.ts";

const RETRY_MS = 5000;

export interface TrackerListener {
  /** `previous` is undefined for the first snapshot. */
  change(snapshot: Snapshot, previous: Snapshot | undefined): void;
  /** The operation cannot be followed any more. */
  drop(refusal: Refusal): void;
}

/** Follows the operations that a session asked for, from their request until the session has been told of their end. */
export class Tracker {
  readonly #snapshots = new Map<string, Snapshot>();
  readonly #following = new Set<AbortController>();
  readonly #listener: TrackerListener;

  constructor(listener: TrackerListener) {
    this.#listener = listener;
  }

  get unfinished(): Snapshot[] {
    return [...this.#snapshots.values()].filter(({ operation }) => !operation.end);
  }

  get(id: string): Snapshot | undefined {
    return this.#snapshots.get(id);
  }

  /** The unfinished operations, and the ended ones that are not in `told`. Forgets the rest. */
  open(told: ReadonlySet<string>): Snapshot[] {
    for (const [id, { operation }] of this.#snapshots)
      if (operation.end && told.has(endKey(id))) this.#snapshots.delete(id);
    return [...this.#snapshots.values()];
  }

  track(folder: Folder): void {
    const controller = new AbortController();
    this.#following.add(controller);
    void this.#follow(folder, controller.signal).finally(() => this.#following.delete(controller));
  }

  /** Gives the operations that were still unfinished. */
  stop(): Folder[] {
    for (const controller of this.#following) controller.abort();
    return this.unfinished.map(({ folder }) => folder);
  }

  async #follow(folder: Folder, signal: AbortSignal): Promise<void> {
    const see = (snapshot: Snapshot): boolean => {
      const previous = this.#snapshots.get(folder.id);
      this.#snapshots.set(folder.id, snapshot);
      this.#listener.change(snapshot, previous);
      return false;
    };
    while (!signal.aborted) {
      try {
        return void (await follow(folder, see, signal));
      } catch (error) {
        const refusal = asRefusal(error);
        if (refusal.code !== "unavailable" && !signal.aborted) {
          this.#snapshots.delete(folder.id);
          return this.#listener.drop(refusal);
        }
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
  }
}
