import type { Caller } from "../config/caller.ts";
import { pickProfile } from "../config/profiles.ts";
import { resolveFollowUp, resolveWorker } from "../config/resolve.ts";
import { checkContinuable } from "../owner/ended.ts";
import type { Plan } from "../owner/launch.ts";
import type { Stored } from "../store/read.ts";
import type { Work } from "./work.ts";

/** What decides a launch: a new thread, under a profile or not, or the operation that a follow-up goes on from. */
export type Origin = { readonly profile?: string } | { readonly previous: Stored };

export interface Planned {
  readonly id: string;
  readonly plan: Plan;
  readonly caller: Caller;
}

/** Works out the worker that a call would get now. It changes nothing. */
export async function planOperation(work: Work, origin: Origin, id: string): Promise<Planned> {
  const { repository, sessionId } = work.source;
  const caller = await work.source.describe();
  work.queue.maxWorkers = caller.settings.maxWorkers;
  if ("previous" in origin) {
    checkContinuable(origin.previous);
    const { request } = origin.previous.operation;
    const configured = resolveFollowUp(caller, origin.previous.operation, repository);
    return {
      id,
      caller,
      plan: { thread: request.thread, follows: request.id, caller: { repository, sessionId }, ...configured },
    };
  }
  const profile = origin.profile === undefined ? undefined : pickProfile(caller.profiles(), origin.profile);
  const configured = await resolveWorker(caller, profile, id);
  return { id, caller, plan: { thread: id, caller: { repository, sessionId }, ...configured } };
}
