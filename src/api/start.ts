import { randomUUID } from "node:crypto";

import { digestOf } from "../base/digest.ts";
import { Refusal } from "../base/refusal.ts";
import { checkPins } from "../config/caller.ts";
import type { Requested } from "../operation/events.ts";
import { checkContinuable, withClaim } from "../owner/ended.ts";
import { Journal } from "../store/journal.ts";
import type { OperationFolder } from "../store/layout.ts";
import { readOperation } from "../store/read.ts";
import { followUpOf } from "../store/threads.ts";
import { markUnread } from "../store/unread.ts";
import type { Demands } from "./demands.ts";
import { checkDemands, checkFor } from "./demands.ts";
import { isUsable, type OwnedDraft } from "./drafts.ts";
import type { NewThread, NextInThread } from "./plan.ts";
import { type Origin, planOperation } from "./plan.ts";
import type { Work } from "./work.ts";

export interface Task extends Demands {
  /** Names the call in the record, and finds the worker that was launched ahead for it. */
  readonly callId: string;
  readonly task: string;
  readonly name?: string;
  readonly requirements?: readonly string[];
  /** For a caller that must name the operation before it exists. It gets no worker that was launched ahead. */
  readonly operationId?: string;
  readonly key?: string;
}

interface Prepared {
  readonly draft: OwnedDraft;
  readonly queued: boolean;
  readonly check: string | undefined;
}

/** Starts a new thread. Gives its operation once the request is on disk. */
export function start(work: Work, origin: NewThread, task: Task): Promise<OperationFolder> {
  return withDraft(work, origin, task, (prepared) =>
    submit(work, prepared, task, prepared.draft.plan.requested.profile),
  );
}

export type FollowUp = { readonly type: "started"; readonly folder: OperationFolder } | { readonly type: "overtaken" };

/** Starts the next operation after an ended one. A thread has one follow-up at a time, so a rival may overtake this. */
export async function followUp(work: Work, origin: NextInThread, task: Task): Promise<FollowUp> {
  try {
    return await continueThread(work, origin, task);
  } catch (error) {
    // Planning refuses a thread that has an unfinished operation, and a rival's may have just begun.
    const isForbidden = error instanceof Refusal && error.code === "forbidden";
    if (isForbidden && followUpOf(readOperation(origin.previous.folder))) return { type: "overtaken" };
    throw error;
  }
}

function continueThread(work: Work, origin: NextInThread, task: Task): Promise<FollowUp> {
  const { previous } = origin;
  return withDraft(work, origin, task, (prepared) =>
    withClaim(previous.folder, async (): Promise<FollowUp> => {
      const journal = Journal.resume(previous.folder);
      if (followUpOf(journal.stored)) return { type: "overtaken" };
      checkContinuable(journal.stored);
      const { name, schema } = previous.operation.request;
      await journal.record({ type: "continued", operationId: prepared.draft.owner.folder.id });
      return { type: "started", folder: await submit(work, prepared, { ...task, schema }, name) };
    }),
  );
}

/** Resolves once the starts that have begun, as those earlier in the same message have, are operations or have failed. */
export async function startsSettled(work: Work): Promise<void> {
  await Promise.all(work.starting);
}

/** Gives `use` a draft for the call, and discards it unless `use` has submitted it. */
async function withDraft<Outcome>(
  work: Work,
  origin: Origin,
  { callId, operationId, ...demands }: Task,
  use: (prepared: Prepared) => Outcome | Promise<Outcome>,
): Promise<Outcome> {
  const { promise: settled, resolve: settle } = Promise.withResolvers<void>();
  work.starting.add(settled);
  let draft = operationId ? undefined : await work.drafts.take(callId);
  try {
    checkDemands(demands);
    let planned = await planOperation(work, origin, draft?.owner.folder.id ?? operationId ?? randomUUID());
    if (draft && !isUsable(draft, planned)) {
      await work.drafts.discard(draft);
      draft = undefined;
      planned = await planOperation(work, origin, randomUUID());
    }
    const check = checkFor(planned.plan.resolved, demands.check, planned.check);
    if (draft) checkPins(planned.caller, planned.plan.resolved);
    if (work.isClosed) throw new Refusal("unavailable", "This Pi session is closing. Ask again in the next one.");
    const queued = !draft && !work.queue.hasFreeSlot;
    draft ??= work.drafts.create(planned);
    return await use({ draft: { owner: draft.owner, plan: planned.plan }, queued, check });
  } finally {
    if (!draft?.owner.snapshot) await work.drafts.discard(draft);
    work.starting.delete(settled);
    settle();
  }
}

async function submit(
  work: Work,
  { draft, queued, check }: Prepared,
  task: Task,
  defaultName: string | undefined,
): Promise<OperationFolder> {
  const { owner, plan } = draft;
  const bytes = Buffer.from(task.task);
  const request: Requested = {
    type: "requested",
    ...plan,
    id: owner.folder.id,
    name: task.name ?? defaultName,
    caller: { ...plan.caller, toolCallId: task.callId },
    key: task.key,
    task: digestOf(bytes),
    requirements: [...new Set(task.requirements?.filter((requirement) => requirement.trim()))],
    check,
    schema: task.schema,
    queued,
  };
  // The worker boots while the request is synced. A thread's session and worktree wait for the request.
  if (!queued && !plan.follows) owner.launch(plan);
  await owner.submit(request, bytes);
  markUnread(owner.folder);
  if (!work.isClosed) work.tracker.track(owner.folder);
  work.queue.admit();
  // A later call of this message may hold the slot, and may not run until this one has returned.
  if (queued) void work.drafts.abandonAll();
  return owner.folder;
}
