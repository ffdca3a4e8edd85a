import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { logFailure } from "../base/diagnostics.ts";
import { Refusal } from "../base/refusal.ts";

import type { OwnedDraft } from "./drafts.ts";
import { canServe, type NewThread, type Planned, planOperation } from "./plan.ts";
import type { Work } from "./work.ts";

/** The worker that a call would want. */
export interface Guess {
  readonly origin: NewThread;
  /** A digest of the instructions that Pi reads as it boots. A worker that read others is out of date. */
  readonly instructions: string;
}

/**
 * One draft for a call that nobody has begun to write. It joins the queue only when a call takes it,
 * so it never keeps a slot from one.
 */
export class Spare {
  readonly #work: Work;
  readonly #make: (planned: Planned) => OwnedDraft;
  readonly #leaving = new Set<Promise<void>>();
  /** Without a draft while it is being planned, and for good if there can be none. */
  #kept: { readonly guess: Guess; draft?: OwnedDraft } | undefined;

  /** `make` gives a draft that is neither launched nor in the queue. */
  constructor(work: Work, make: (planned: Planned) => OwnedDraft) {
    this.#work = work;
    this.#make = make;
  }

  get isLaunched(): boolean {
    return this.#kept?.draft !== undefined;
  }

  /** Has a worker boot for this guess, in place of one for any other. */
  async keep(guess: Guess): Promise<void> {
    if (isDeepStrictEqual(this.#kept?.guess, guess)) return;
    void this.drop();
    const kept = { guess };
    this.#kept = kept;
    try {
      const planned = await this.#plan(guess.origin);
      if (this.#kept !== kept) return;
      const { session, worktree } = planned.plan.resolved;
      // Each starts from a copy, of the conversation or of the files, which must be as the call finds them.
      if (session === "fork" || worktree) return;
      if (!this.#work.queue.hasFreeSlot || this.#work.isClosed) return await this.drop();
      const draft = this.#make(planned);
      this.#kept = { guess, draft };
      draft.owner.launch(draft.plan);
    } catch (error) {
      // A call that comes will meet the same refusal, and report it.
      if (!(error instanceof Refusal)) logFailure("launch a spare worker", error);
    }
  }

  /** A worker with no profile can take on most others, so it is the better spare wherever it can take on this one. */
  async #plan(origin: NewThread): Promise<Planned> {
    const expected = await planOperation(this.#work, origin, randomUUID());
    if (origin.profile === undefined) return expected;
    const general = await planOperation(this.#work, { model: origin.model }, expected.id).catch(() => expected);
    return canServe(general.plan, expected) ? general : expected;
  }

  /** Gives the draft its slot, unless it plainly cannot serve the call. Whoever takes it must submit or discard it. */
  take({ origin, instructions }: Guess): OwnedDraft | undefined {
    const { queue } = this.#work;
    const mayServe = this.#kept?.guess.instructions === instructions && !origin.worktree && !origin.from;
    const draft = mayServe ? this.#kept?.draft : undefined;
    if (!draft || !queue.hasFreeSlot) return undefined;
    this.#kept = undefined;
    queue.add(draft.owner);
    return draft;
  }

  /** Resolves once every spare that was not taken is gone. */
  async drop(): Promise<void> {
    const leaving = this.#work.drafts.discard(this.#kept?.draft);
    this.#kept = undefined;
    this.#leaving.add(leaving);
    await Promise.all(this.#leaving);
    this.#leaving.delete(leaving);
  }
}
