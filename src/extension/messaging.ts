import { snapshotOf } from "../owner/client.ts";
import { latestInThread, steer } from "../owner/threads.ts";
import type { Folder } from "../store/layout.ts";
import type { Workplace } from "./tools/define.ts";

export interface Sent {
  readonly folder: Folder;
  readonly as: "delivered" | "waiting" | "follow_up";
}

/** Gets a message to a thread: to the worker that it has now, or else to a new one as a follow-up. */
export async function sendToThread(
  { session, dispatcher }: Workplace,
  folder: Folder,
  message: { readonly text: string; readonly by: string; readonly toolCallId: string },
): Promise<Sent> {
  // Each further round means that the thread has moved on by an operation since the last.
  for (;;) {
    const previous = latestInThread(snapshotOf(folder));
    session.checkNotAbove(previous.folder);
    if (previous.operation.end) {
      const followUp = await dispatcher.submit({ previous }, { toolCallId: message.toolCallId, task: message.text });
      if (followUp) return { folder: followUp, as: "follow_up" };
    } else {
      const outcome = await steer(previous.folder, message.text, message.by);
      if (outcome !== "missed") return { folder: previous.folder, as: outcome };
    }
  }
}

export const SENT_NOTES: Record<Sent["as"], string> = {
  delivered: "Its worker has the message.",
  waiting: "The message is on record, and its worker gets it as soon as it can.",
  follow_up: "It is a follow-up with an id of its own, in the same worker session.",
};
