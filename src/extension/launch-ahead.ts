import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { find } from "../api/find.ts";
import type { Origin } from "../api/plan.ts";
import { SHORT_ID_CHARS } from "../base/ids.ts";
import { readOperation } from "../store/read.ts";
import { latestInThread } from "../store/threads.ts";
import type { CallerSession } from "./session.ts";

/** Reads the model's message stream for calls that will need a worker. */
export function installLaunchAhead(
  pi: ExtensionAPI,
  current: () => CallerSession | undefined,
  profileNames: () => readonly string[],
): void {
  /** What each streaming call was last taken to want. */
  const guesses = new Map<string, string>();

  pi.on("message_update", ({ assistantMessageEvent: event }) => {
    const work = current()?.work;
    if (!work || (event.type !== "toolcall_start" && event.type !== "toolcall_delta")) return;
    const call = event.partial.content[event.contentIndex];
    if (call?.type !== "toolCall" || !call.id) return;
    const launchUnlessGuessed = (guess: string, origin: () => Origin | undefined): void => {
      if (guesses.get(call.id) === guess) return;
      guesses.set(call.id, guess);
      work.drafts.launchAhead(call.id, origin);
    };
    const { profile: named, operationId } = call.arguments ?? {};

    if (call.name === "pions_delegate" || call.name === "pions_background") {
      const origin = { profile: profileNames().find((name) => name === named) };
      launchUnlessGuessed(JSON.stringify(origin), () => origin);
    } else if (call.name === "pions_send" && typeof operationId === "string" && operationId.length >= SHORT_ID_CHARS) {
      launchUnlessGuessed("follow-up", () => {
        const previous = latestInThread(readOperation(find(work, operationId)));
        return previous.operation.end && { previous };
      });
    }
  });

  pi.on("tool_execution_end", ({ toolCallId }) => void current()?.work.drafts.abandon(toolCallId));
  pi.on("turn_start", () => guesses.clear());
  pi.on("agent_end", () => void current()?.work.drafts.abandonAll());
}
