import { randomUUID } from "node:crypto";

import { logFailure } from "../base/diagnostics.ts";
import { Refusal } from "../base/refusal.ts";
import { checkPins } from "../config/caller.ts";

import type { Plan } from "../owner/launch.ts";
import { Owner } from "../owner/owner.ts";
import { withInheritedValues } from "../pi/inherited-values.ts";
import { ownIdentity } from "../process/identity.ts";
import { createDraft } from "../store/drafts.ts";
import { canServe, type Origin, type Planned, planOperation } from "./plan.ts";
import { type Guess, Spare } from "./spare.ts";
import type { Work } from "./work.ts";

export interface OwnedDraft {
  readonly owner: Owner;
  readonly plan: Plan;
}

export function isUsable({ owner, plan }: OwnedDraft, planned: Planned): boolean {
  return !owner.isSpent && canServe(plan, planned);
}

/** The call itself will meet the same refusal, and report it. */
function passOver(error: unknown): undefined {
  if (!(error instanceof Refusal)) logFailure("launch a worker ahead of its call", error);
  return undefined;
}

/** A caller's drafts. Their workers boot while the model is still writing the calls that will need them. */
export class Drafts {
  readonly spare: Spare;
  readonly #work: Work;
  /** By the id of the call. */
  readonly #ahead = new Map<string, Promise<OwnedDraft | undefined>>();

  constructor(work: Work) {
    this.#work = work;
    this.spare = new Spare(work, (planned) => this.#make(planned));
  }

  /** Makes the folder and its owner, and launches nothing. */
  create(planned: Planned): OwnedDraft {
    const { queue } = this.#work;
    const draft = this.#make(planned);
    queue.add(draft.owner);
    if (!queue.hasFreeSlot) void this.spare.drop();
    const { id, plan, caller } = planned;
    if (plan.resolved.session === "fork" && !plan.follows)
      caller.copyConversation(this.#work.store.session(id), plan.resolved.cwd);
    return draft;
  }

  #make({ id, plan, caller }: Planned): OwnedDraft {
    const { store, source } = this.#work;
    const pins = checkPins(caller, plan.resolved);
    const environment = withInheritedValues(caller.environment, caller.setup.extensionFlags);
    store.rememberRepository(source.repository);
    const folder = store.folder(id);
    const claim = createDraft(folder, source.sessionId, ownIdentity());
    const owner = new Owner(folder, claim, { pi: [...caller.piCommand], environment, pins });
    return { owner, plan };
  }

  /**
   * Launches the worker that a call seems to want, unless the one that it has already will do.
   * `mayCopy` is false when the checkout's files may still change before the call runs.
   */
  launchAhead(callId: string, guess: () => Origin | undefined, mayCopy: boolean): void {
    this.#ahead.set(callId, this.#launch(this.#ahead.get(callId), guess, mayCopy).catch(passOver));
  }

  /** Makes the spare this call's draft, if the call has none yet and the spare may do. */
  giveSpare(callId: string, guess: Guess): void {
    const draft = this.#ahead.has(callId) ? undefined : this.spare.take(guess);
    if (draft) this.#ahead.set(callId, Promise.resolve(draft));
  }

  /** Whoever takes a draft must submit or discard it. */
  take(callId: string): Promise<OwnedDraft | undefined> | undefined {
    const draft = this.#ahead.get(callId);
    this.#ahead.delete(callId);
    return draft;
  }

  async discard(draft: OwnedDraft | undefined): Promise<void> {
    await draft?.owner.discard(this.#work.source.sessionId);
  }

  /** Ends the worker of a call that did not use it. */
  async abandon(callId: string): Promise<void> {
    await this.discard(await this.take(callId));
  }

  async abandonAll(): Promise<void> {
    const abandoning = [...this.#ahead.keys()].map((callId) => this.abandon(callId));
    await Promise.all([...abandoning, this.spare.drop()]);
  }

  async #plan(guess: () => Origin | undefined): Promise<Planned | undefined> {
    const origin = guess();
    return origin && planOperation(this.#work, origin, randomUUID());
  }

  async #launch(
    earlier: Promise<OwnedDraft | undefined> | undefined,
    guess: () => Origin | undefined,
    mayCopy: boolean,
  ): Promise<OwnedDraft | undefined> {
    const launched = await earlier;
    const planned = await this.#plan(guess).catch(passOver);
    if (launched && planned && isUsable(launched, planned)) return launched;
    const discarding = this.discard(launched);
    // It holds a slot until it is gone.
    if (!this.#work.queue.hasFreeSlot) await discarding;
    if (!planned) return undefined;
    // A thread's worktree is not a draft's to change.
    const isInThreadsWorktree = planned.plan.follows !== undefined && planned.plan.resolved.worktree !== undefined;
    if (isInThreadsWorktree || (planned.plan.resolved.worktree && !mayCopy)) return undefined;
    if (!this.#work.queue.hasFreeSlot || this.#work.isClosed) return undefined;
    const draft = this.create(planned);
    draft.owner.launch(draft.plan);
    return draft;
  }
}
