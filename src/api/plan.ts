import { isDeepStrictEqual } from "node:util";
import type { Caller } from "../config/caller.ts";
import { profileCheck } from "../config/commands.ts";
import { pickProfile } from "../config/profiles.ts";
import type { Configured } from "../config/resolve.ts";
import { resolveFollowUp, resolveWorker } from "../config/resolve.ts";
import { canRefit } from "../operation/fitting.ts";
import { checkContinuable, withClaim } from "../owner/ended.ts";
import type { Plan } from "../owner/launch.ts";
import { learnOwnIdentity } from "../process/identity.ts";
import type { Stored } from "../store/read.ts";
import { readOperation } from "../store/read.ts";
import { find } from "./find.ts";
import type { Work } from "./work.ts";

export interface NewThread {
  readonly profile?: string;
  /** One of the configured `models`. */
  readonly model?: string;
  readonly worktree?: boolean;
  /** The operation whose work it starts on. */
  readonly from?: string;
}

export interface NextInThread {
  readonly previous: Stored;
  readonly model?: string;
}

/** What decides a launch: a new thread's choices, or the operation that a follow-up goes on from. */
export type Origin = NewThread | NextInThread;

export interface Planned {
  readonly id: string;
  readonly plan: Plan;
  readonly caller: Caller;
  /** The check of its profile, or of its thread. */
  readonly check?: string;
}

/** Works out the worker that a call would get now. It changes nothing. */
export async function planOperation(work: Work, origin: Origin, id: string): Promise<Planned> {
  const { repository, sessionId } = work.source;
  // A refusal comes again when the draft is made.
  await learnOwnIdentity().catch(() => undefined);
  const caller = await work.source.describe();
  work.queue.maxWorkers = caller.settings.maxWorkers;
  const asker = { repository, sessionId };
  if ("previous" in origin) {
    const { thread, id: follows, check } = origin.previous.operation.request;
    const configured = await configureFollowUp(caller, origin, repository);
    return { id, caller, check, plan: { thread, follows, caller: asker, ...configured } };
  }
  const profile = origin.profile === undefined ? undefined : pickProfile(caller.profiles(), origin.profile);
  const { requested, resolved } = resolveWorker(caller, profile, origin.model);
  const check = profile && profileCheck(caller, profile);
  const from = origin.from === undefined ? undefined : readOperation(find(work, origin.from));
  const isIsolated = origin.worktree || profile?.worktree || from;
  const placed = isIsolated ? await (await import("./isolation.ts")).isolate(caller, resolved, id, from) : resolved;
  return { id, caller, check, plan: { thread: id, caller: asker, requested, resolved: placed } };
}

/** Whether a worker that was launched for `booted` is the one that is planned, or can be made into it. */
export function canServe(booted: Plan, { plan, caller }: Planned): boolean {
  if (booted.follows || plan.follows) return isDeepStrictEqual(booted, plan);
  if (isDeepStrictEqual(booted.resolved, plan.resolved)) return true;
  const { provider, id } = plan.resolved.model;
  return canRefit(booted.resolved, plan.resolved, caller.registry.find(provider, id) !== undefined);
}

async function configureFollowUp(
  caller: Caller,
  { previous, model }: NextInThread,
  repository: string,
): Promise<Configured> {
  checkContinuable(previous);
  const { worktree } = previous.operation.request.resolved;
  if (!worktree) return resolveFollowUp(caller, previous.operation, repository, model);
  // Whoever holds the claim may be removing the worktree.
  const settled = await withClaim(previous.folder, () => readOperation(previous.folder));
  const { requested, resolved } = resolveFollowUp(caller, settled.operation, repository, model);
  const { isolateFollowUp } = await import("./isolation.ts");
  return { requested, resolved: await isolateFollowUp(caller, resolved, settled, worktree) };
}
