import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { convertToLlm, SessionManager } from "@earendil-works/pi-coding-agent";
import { digestOf } from "../base/digest.ts";
import { currentEnvironment } from "../base/environment.ts";
import { Refusal } from "../base/refusal.ts";
import { guardsFrom } from "../config/guard-settings.ts";
import { pickProfile } from "../config/profiles.ts";
import { checkPins, resolveWorker, situate } from "../config/resolve.ts";
import { ensureSessionFile, type Plan } from "../owner/launch.ts";
import { Owner } from "../owner/owner.ts";
import { checkContinuable, continueThread } from "../owner/threads.ts";
import { piCommand } from "../pi/command.ts";
import { withInheritedValues } from "../pi/inherited-values.ts";
import { toolsKnown } from "../pi/tools.ts";
import { ownIdentity } from "../process/identity.ts";
import { createDraft } from "../store/drafts.ts";
import type { OperationFolder } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";

import type { CallerSession } from "./session.ts";

/** What a call wants: a new thread, under a profile or not, or the next operation of a thread. */
export type Wish = { readonly profile: string | undefined } | { readonly previous: Stored };

export interface Order {
  readonly toolCallId: string;
  readonly task: string;
  readonly name?: string;
  readonly requirements?: readonly string[];
}

interface Draft {
  readonly owner: Owner;
  readonly plan: Plan;
}

/** Turns calls into operations, and launches their workers while the model is still writing the calls. */
export class Dispatcher {
  readonly #session: CallerSession;
  readonly #ahead = new Map<string, Promise<Draft | undefined>>();
  readonly #submitting = new Set<Promise<unknown>>();

  constructor(session: CallerSession) {
    this.#session = session;
  }

  /** Launches the worker that the call seems to want. Whatever goes wrong here, the call itself meets and reports. */
  anticipate(toolCallId: string, wish: () => Wish | undefined): void {
    const launch = async (earlier: Draft | undefined): Promise<Draft | undefined> => {
      await this.#discard(earlier);
      this.#session.requireTrust();
      const wanted = wish();
      const id = randomUUID();
      const plan = wanted && (await this.#plan(wanted, id));
      // A worktree is a change to the repository, which a call that never runs must not leave.
      if (!plan || plan.resolved.worktree || !this.#session.queue.hasFreeSlot || this.#session.closed) return undefined;
      const draft = this.#draft(id, plan);
      draft.owner.launch(plan);
      return draft;
    };
    this.#ahead.set(
      toolCallId,
      Promise.resolve(this.#ahead.get(toolCallId))
        .then(launch)
        .catch(() => undefined),
    );
  }

  /** Ends the workers of calls that did not use them: of one call, or of all. */
  async abandon(toolCallId?: string): Promise<void> {
    const ids = toolCallId === undefined ? [...this.#ahead.keys()] : [toolCallId];
    await Promise.all(ids.map(async (id) => this.#discard(await this.#take(id))));
  }

  /** Gives the operation once its request is on disk, or undefined if another follow-up took its place in the thread. */
  submit(wish: Wish, order: Order): Promise<OperationFolder | undefined> {
    const submitting = this.#submit(wish, order).finally(() => this.#submitting.delete(submitting));
    this.#submitting.add(submitting);
    return submitting;
  }

  /** Resolves once the calls that have begun, as those earlier in the same message have, are operations or have failed. */
  async catchUp(): Promise<void> {
    await Promise.allSettled(this.#submitting);
  }

  async #submit(
    wish: Wish,
    { toolCallId, task, name, requirements = [] }: Order,
  ): Promise<OperationFolder | undefined> {
    const session = this.#session;
    let draft = await this.#take(toolCallId);
    try {
      let id = draft?.owner.folder.id ?? randomUUID();
      let plan = await this.#plan(wish, id);
      if (draft && (draft.owner.isSpent || !isDeepStrictEqual(draft.plan, plan))) {
        await this.#discard(draft);
        draft = undefined;
        id = randomUUID();
        plan = await this.#plan(wish, id);
      }
      checkPins(session.caller(), plan.resolved);
      if (session.closed) throw new Refusal("unavailable", "This Pi session is closing. Ask again in the next one.");
      const queued = !draft && !session.queue.hasFreeSlot;
      draft ??= this.#draft(id, plan);
      const { owner } = draft;
      const bytes = Buffer.from(task);
      const label = name ?? ("previous" in wish ? wish.previous.operation.request.name : plan.requested.profile);
      const request = {
        ...plan,
        id,
        name: label,
        caller: { ...plan.caller, toolCallId },
        task: digestOf(bytes),
        queued,
      };
      const write = (): void => owner.submit({ type: "requested", ...request, requirements: [...requirements] }, bytes);
      if (!("previous" in wish)) write();
      else if (!(await continueThread(wish.previous.folder, id, write))) return undefined;
      draft = undefined;
      session.tracker.track(owner.folder);
      session.queue.admit();
      // A later call of this message may hold the slot, and may not run until this one has returned.
      if (queued) void this.abandon();
      return owner.folder;
    } finally {
      await this.#discard(draft);
    }
  }

  #take(toolCallId: string): Promise<Draft | undefined> | undefined {
    const draft = this.#ahead.get(toolCallId);
    this.#ahead.delete(toolCallId);
    return draft;
  }

  async #discard(draft: Draft | undefined): Promise<void> {
    await draft?.owner.discard(this.#session.id);
  }

  async #plan(wish: Wish, id: string): Promise<Plan> {
    const session = this.#session;
    await toolsKnown(session.pi);
    const settings = session.settings();
    const caller = { repository: session.repository, sessionId: session.id };
    if ("profile" in wish) {
      const profile = wish.profile === undefined ? undefined : pickProfile(session.profiles(), wish.profile);
      return { thread: id, caller, ...(await resolveWorker(session.caller(), settings, profile, id)) };
    }
    checkContinuable(wish.previous);
    const { thread, requested, resolved, id: follows } = wish.previous.operation.request;
    if (!resolved.worktree && !existsSync(resolved.cwd)) {
      throw new Refusal("invalid_config", `The thread's folder ${resolved.cwd} is gone. Delegate a new task.`);
    }
    const levelsLeft = resolved.maxDepth - resolved.ancestors.length;
    // A caller nearer the top gives the thread no more depth than it had.
    const depth = session.own ? session.own.config.ancestors.length + 1 : 0;
    const maxDepth = Math.min(resolved.maxDepth, depth + levelsLeft);
    const kept = { ...resolved, maxDepth, guards: guardsFrom(resolved.guards) };
    return { thread, follows, caller, requested, resolved: situate(session.caller(), settings, kept) };
  }

  #draft(id: string, plan: Plan): Draft {
    const { store, queue } = this.#session;
    const pins = checkPins(this.#session.caller(), plan.resolved);
    const environment = withInheritedValues(currentEnvironment(), this.#session.setup.extensionFlags);
    const folder = store.folder(id);
    const claim = createDraft(folder, this.#session.id, ownIdentity());
    const owner = new Owner(folder, claim, { pi: piCommand(), environment, pins });
    queue.add(owner);
    if (plan.resolved.session === "fork" && !plan.follows) this.#copyConversation(store.session(id), plan.resolved.cwd);
    return { owner, plan };
  }

  /** The conversation as the caller's model sees it, up to the message that holds this call. */
  #copyConversation(path: string, cwd: string): void {
    const messages = convertToLlm(this.#session.ctx.sessionManager.buildSessionProjection().messages);
    const answered = new Set(messages.flatMap((message) => (message.role === "toolResult" ? message.toolCallId : [])));
    const last = messages.findLast((message) => message.role === "assistant");
    const isCalling = last?.content.some((part) => part.type === "toolCall" && !answered.has(part.id));
    ensureSessionFile(path);
    const copy = SessionManager.open(path, undefined, cwd);
    for (const message of last && isCalling ? messages.slice(0, messages.indexOf(last)) : messages) {
      if (message.role !== "system") copy.appendMessage(message);
    }
  }
}
