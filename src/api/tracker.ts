import { setTimeout as sleep } from "node:timers/promises";
import { asRefusal, type Refusal } from "../base/refusal.ts";
import { observe } from "../client/observe.ts";
import type { Snapshot } from "../client/owned-here.ts";

import type { OperationFolder } from "../store/layout.ts";

const RETRY_MS = 5000;

const requestedAt = ({ records }: Snapshot): number => Date.parse(records[0]?.at ?? "");

export interface TrackerListener {
  /** `previous` is undefined for the first snapshot. */
  change(snapshot: Snapshot, previous: Snapshot | undefined): void;
  /** The operation cannot be followed any more. */
  drop(refusal: Refusal): void;
}

/** Observes the operations that a session asked for, from their request until the session knows of their end. */
export class Tracker {
  readonly #snapshots = new Map<string, Snapshot>();
  readonly #following = new Set<AbortController>();
  readonly #listener: TrackerListener;

  constructor(listener: TrackerListener) {
    this.#listener = listener;
  }

  get unfinished(): Snapshot[] {
    return this.#oldestFirst().filter(({ operation }) => !operation.end);
  }

  get(id: string): Snapshot | undefined {
    return this.#snapshots.get(id);
  }

  /** The unfinished operations, and the ended ones whose end is still news. Forgets the rest. */
  open(isKnownToHaveEnded: (operationId: string) => boolean): Snapshot[] {
    for (const [id, { operation }] of this.#snapshots) {
      if (operation.end && isKnownToHaveEnded(id)) this.#snapshots.delete(id);
    }
    return this.#oldestFirst();
  }

  track(folder: OperationFolder): void {
    const controller = new AbortController();
    this.#following.add(controller);
    void this.#observe(folder, controller.signal).finally(() => this.#following.delete(controller));
  }

  /** Gives the operations that were still unfinished. */
  stop(): OperationFolder[] {
    for (const controller of this.#following) controller.abort();
    return this.unfinished.map(({ folder }) => folder);
  }

  /** Requests are synced side by side, so the order in which they were first seen is chance. */
  #oldestFirst(): Snapshot[] {
    return [...this.#snapshots.values()].sort((a, b) => requestedAt(a) - requestedAt(b));
  }

  async #observe(folder: OperationFolder, signal: AbortSignal): Promise<void> {
    const see = (snapshot: Snapshot): boolean => {
      const previous = this.#snapshots.get(folder.id);
      this.#snapshots.set(folder.id, snapshot);
      this.#listener.change(snapshot, previous);
      return false;
    };
    while (!signal.aborted) {
      try {
        await observe(folder, see, signal);
        return;
      } catch (error) {
        const refusal = asRefusal(error);
        if (refusal.code !== "unavailable" && !signal.aborted) {
          // A draft that an earlier Pi left was never seen, and its going is no news.
          const wasSeen = this.#snapshots.delete(folder.id);
          if (wasSeen || refusal.code !== "not_found") this.#listener.drop(refusal);
          return;
        }
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
  }
}
