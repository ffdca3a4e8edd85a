import { setTimeout as sleep } from "node:timers/promises";
import { startDetachedOwner } from "../client/adoption.ts";
import { isLive } from "../operation/state.ts";
import { passClaim } from "../store/claims.ts";
import type { Owner } from "./owner.ts";

/** How long a leaving owner waits for a stop that is under way, which spares starting a successor for it. */
const FINISH_WAIT_MS = 1000;

/** The operations that one process owns, and the queue for its worker slots. */
export class WorkerQueue {
  maxWorkers: number;
  readonly #owners = new Set<Owner>();
  readonly #busyElsewhere: () => number;
  #leaving = false;

  /** `busyElsewhere` counts the same Pi's operations that other processes own, as they do after a reload. */
  constructor(maxWorkers: number, busyElsewhere: () => number = () => 0) {
    this.maxWorkers = maxWorkers;
    this.#busyElsewhere = busyElsewhere;
  }

  /** Whether a newcomer could launch now, without passing anyone in the queue. */
  get hasFreeSlot(): boolean {
    return this.#count((owner) => !owner.snapshot?.operation.end) + this.#busyElsewhere() < this.maxWorkers;
  }

  add(owner: Owner): void {
    this.#owners.add(owner);
    owner.subscribe(() => {
      if (owner.snapshot?.operation.end) this.admit();
    });
    void owner.released.then(() => {
      this.#owners.delete(owner);
      this.admit();
    });
  }

  /** Launches queued operations, oldest first, while there are slots. */
  admit(): void {
    const isQueued = (owner: Owner): boolean => owner.snapshot?.operation.state === "queued";
    const busy = (): number =>
      this.#count((owner) => !isQueued(owner) && !owner.snapshot?.operation.end) + this.#busyElsewhere();
    for (const owner of this.#owners) {
      if (!isQueued(owner)) continue;
      if (this.#leaving || busy() >= this.maxWorkers) return;
      owner.dispatch({ type: "admit" });
    }
  }

  /** Passes every unfinished operation to one detached owner, with the environment of those still queued. */
  async handOver(ready: Promise<void>): Promise<void> {
    this.#leaving = true;
    await ready;
    const finishing = [...this.#owners].filter(({ snapshot }) => !snapshot || !isLive(snapshot.operation));
    await Promise.race([
      Promise.all(finishing.map(({ released }) => released)),
      sleep(FINISH_WAIT_MS, undefined, { ref: false }),
    ]);
    const owners = [...this.#owners];
    const held = await Promise.all(owners.map((owner) => owner.letGo()));
    const passed = owners.filter((_, index) => held[index]);
    if (passed.length === 0) return;
    await startDetachedOwner(this.maxWorkers, (successor) =>
      passed.flatMap(({ folder, claim, launchContext, snapshot }) => {
        const next = passClaim(folder, claim.number, successor);
        const queued = snapshot?.operation.state === "queued";
        return next ? [{ folder: folder.path, claim: next, launchContext: queued ? launchContext : undefined }] : [];
      }),
    );
  }

  #count(holds: (owner: Owner) => boolean): number {
    return [...this.#owners].filter(holds).length;
  }
}
