import { setTimeout as sleep } from "node:timers/promises";
import { startDetachedOwner } from "../client/adoption.ts";
import { isLive } from "../operation/state.ts";
import { passClaim } from "../store/claims.ts";
import type { OperationFolder } from "../store/layout.ts";
import type { Owner } from "./owner.ts";

/** How long a leaving owner waits for a stop that is under way, which spares starting a detached owner for it. */
const FINISH_WAIT_MS = 1000;
const OBSTACLE_PAUSE_MS = 1000;
/** After this many pauses in a row, operations are launched anyway, and so fail with the cause. */
const MAX_OBSTACLE_PAUSES = 120;

const isQueued = (owner: Owner): boolean => owner.snapshot?.operation.state === "queued";
const isUnfinished = (owner: Owner): boolean => !owner.snapshot?.operation.end;

/** The operations that one process owns, and the queue for its worker slots. */
export class WorkerQueue {
  maxWorkers: number;
  readonly #owners = new Set<Owner>();
  readonly #ahead: () => readonly OperationFolder[];
  #isAdmitting = false;
  #isLeaving = false;
  #obstaclePauses = 0;

  /**
   * `ahead` gives the same caller's unfinished operations that other processes own, as they do after a reload.
   * Those are older and do not know of these, so even the queued ones among them count as using a slot.
   */
  constructor(maxWorkers: number, ahead: () => readonly OperationFolder[]) {
    this.maxWorkers = maxWorkers;
    this.#ahead = ahead;
  }

  /** Whether a newcomer could launch now, without passing anyone in the queue. */
  get hasFreeSlot(): boolean {
    return [...this.#owners].filter(isUnfinished).length + this.#ahead().length < this.maxWorkers;
  }

  add(owner: Owner): void {
    this.#owners.add(owner);
    owner.subscribe(() => {
      if (!isUnfinished(owner)) this.admit();
    });
    void owner.released.then(() => {
      this.#owners.delete(owner);
      this.admit();
    });
  }

  /** Launches queued operations, oldest first, while there are slots. */
  admit(): void {
    if (!this.#isAdmitting) void this.#admitAll();
  }

  /** Passes every unfinished operation to one detached owner, with the environment of those still queued. */
  async handOver(ready: Promise<void>): Promise<void> {
    this.#isLeaving = true;
    const ahead = this.#ahead().map(({ path }) => path);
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
    await startDetachedOwner({ maxWorkers: this.maxWorkers, ahead }, (successor) =>
      passed.flatMap((owner) => {
        const claim = passClaim(owner.folder, owner.claim.number, successor);
        const launchContext = isQueued(owner) ? owner.launchContext : undefined;
        return claim ? [{ folder: owner.folder.path, claim, launchContext }] : [];
      }),
    );
  }

  #next(): Owner | undefined {
    const owners = [...this.#owners];
    const next = this.#isLeaving ? undefined : owners.find(isQueued);
    if (!next) return undefined;
    const busy = owners.filter((owner) => !isQueued(owner) && isUnfinished(owner)).length + this.#ahead().length;
    return busy < this.maxWorkers ? next : undefined;
  }

  /** A host that is restarting, or a package that is being updated, must not fail the whole queue in a moment. */
  async #admitAll(): Promise<void> {
    this.#isAdmitting = true;
    for (let next = this.#next(); next; next = this.#next()) {
      const obstacle = await next.findObstacle();
      if (!obstacle) this.#obstaclePauses = 0;
      if (obstacle && this.#obstaclePauses < MAX_OBSTACLE_PAUSES) {
        this.#obstaclePauses++;
        await sleep(OBSTACLE_PAUSE_MS, undefined, { ref: false });
      } else if (next === this.#next()) {
        await next.dispatch({ type: "admit" });
      }
    }
    this.#isAdmitting = false;
  }
}
