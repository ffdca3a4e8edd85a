import { matches } from "../base/digest.ts";
import { readIfPresent } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import { snapshotOf } from "../client/observe.ts";
import { hasLimitsWithin } from "../config/narrow.ts";
import { extensionsFor, givableTools } from "../config/resolve.ts";
import { MAX_TASK_BYTES } from "../operation/limits.ts";
import { steer } from "../owner/threads.ts";
import type { OperationFolder } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";
import { latestInThread } from "../store/threads.ts";
import type { Order } from "./dispatcher.ts";
import type { CallerSession } from "./session.ts";
import type { Workplace } from "./tools/define.ts";

export interface Sent {
  readonly folder: OperationFolder;
  readonly as: "taken" | "waiting" | "follow_up";
}

/** The session knows nothing of a task that never began, so the follow-up brings it along. */
function followUpOf(
  { folder, operation: { started, request } }: Stored,
  text: string,
): Pick<Order, "task" | "requirements"> {
  if (started) return { task: text };
  const earlier = readIfPresent(folder.file("task"));
  if (!matches(earlier, request.task))
    throw new Refusal("corrupt", `The task of operation ${folder.id} is damaged. Delegate it again.`);
  const task = `${earlier}\n\n${text}`;
  if (Buffer.byteLength(task) <= MAX_TASK_BYTES) return { task, requirements: request.requirements };
  throw new Refusal(
    "invalid_input",
    "With the task that never began, the message is larger than the limit of 4 MiB. Delegate it again.",
  );
}

/** What an operation's worker may do and this session may not, if anything. */
function findWiderRight(session: CallerSession, { operation: { request } }: Stored): string | undefined {
  const { offeredTools, extensions, namedExtensions, limits } = request.resolved;
  const caller = session.caller();
  const givable = givableTools(caller);
  const tools = offeredTools.filter((name) => !givable.includes(name));
  if (tools.length > 0) return `has tools that you lack (${tools.slice(0, 10).join(", ")})`;
  if (caller.own && !hasLimitsWithin(limits, caller.own.config.limits)) return "has wider limits than you";
  if (request.caller.sessionId === session.id) return undefined;
  const gate = extensionsFor(caller, namedExtensions).find(
    (path) => path.startsWith("/") && !extensions.includes(path),
  );
  return gate && `runs without your extension ${gate}`;
}

/** Gets a message to a thread: to the worker that it has now, or else to a new one as a follow-up. */
export async function sendToThread(
  { session, dispatcher }: Workplace,
  folder: OperationFolder,
  message: { readonly text: string; readonly by: string; readonly toolCallId: string; readonly isFromPerson?: boolean },
): Promise<Sent> {
  // Each further round means that the thread has moved on by an operation since the last.
  for (;;) {
    const previous = latestInThread(snapshotOf(folder));
    session.checkNotAbove(previous.folder);
    // A follow-up gets only what its sender has, but a running worker keeps what it was given.
    const isBound = session.own !== undefined || !(previous.operation.end || message.isFromPerson);
    const wider = isBound && findWiderRight(session, previous);
    if (wider) {
      const next = session.own ? "Use ask_caller." : "A person can, in the /pions panel.";
      throw new Refusal("forbidden", `Operation ${previous.folder.id} ${wider}, so you may not direct it. ${next}`);
    }
    if (previous.operation.end) {
      const followUp = await dispatcher.submit(
        { previous },
        { toolCallId: message.toolCallId, ...followUpOf(previous, message.text) },
      );
      if (followUp) return { folder: followUp, as: "follow_up" };
    } else {
      const outcome = await steer(previous.folder, message.text, message.by);
      if (outcome !== "missed") return { folder: previous.folder, as: outcome };
    }
  }
}

export const SENT_NOTES: Record<Sent["as"], string> = {
  taken: "Its worker has the message.",
  waiting: "The message is on record, and its worker gets it as soon as it can.",
  follow_up: "It is a follow-up with an id of its own, in the same worker session.",
};
