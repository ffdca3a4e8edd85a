import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { SHORT_ID_CHARS } from "../base/ids.ts";
import { readOperation } from "../store/read.ts";
import { latestInThread } from "../store/threads.ts";
import type { Workplace } from "./tools/define.ts";

/** Watches the model's message stream for calls that will need a worker. */
export function installLaunchAhead(pi: ExtensionAPI, current: () => Workplace | undefined): void {
  /** What each streaming call was last taken to want. */
  const guesses = new Map<string, string>();

  pi.on("message_update", ({ assistantMessageEvent: event }) => {
    const workplace = current();
    if (!workplace || (event.type !== "toolcall_start" && event.type !== "toolcall_delta")) return;
    const call = event.partial.content[event.contentIndex];
    if (call?.type !== "toolCall" || !call.id) return;
    const { session, dispatcher, profileNames } = workplace;
    const isNew = (guess: string): boolean => guesses.get(call.id) !== guess && Boolean(guesses.set(call.id, guess));
    const { profile: named, operationId } = call.arguments ?? {};

    if (call.name === "pions_delegate" || call.name === "pions_background") {
      const profile = profileNames.find((name) => name === named);
      if (isNew(profile ?? "")) dispatcher.anticipate(call.id, () => ({ profile }));
    } else if (call.name === "pions_send" && typeof operationId === "string" && operationId.length >= SHORT_ID_CHARS) {
      if (!isNew("follow-up")) return;
      dispatcher.anticipate(call.id, () => {
        const previous = latestInThread(readOperation(session.find(operationId)));
        return previous.operation.end && { previous };
      });
    }
  });

  pi.on("tool_execution_end", ({ toolCallId }) => void current()?.dispatcher.abandon(toolCallId));
  pi.on("turn_start", () => guesses.clear());
  pi.on("agent_end", () => void current()?.dispatcher.abandon());
}
