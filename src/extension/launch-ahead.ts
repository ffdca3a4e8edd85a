import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { find } from "../api/find.ts";
import type { Origin } from "../api/plan.ts";
import { SHORT_ID_CHARS, shortId } from "../base/ids.ts";
import { readOperation } from "../store/read.ts";
import { latestInThread } from "../store/threads.ts";
import type { Offer } from "./offer.ts";
import type { CallerSession } from "./session.ts";

const STARTING_TOOLS = ["pions_delegate", "pions_background"];

/** Reads the model's message stream for calls that will need a worker. */
export function installLaunchAhead(
  pi: ExtensionAPI,
  current: () => CallerSession | undefined,
  offered: () => Offer,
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
      const earlier = event.partial.content.slice(0, event.contentIndex);
      const mayCopy = earlier.every((part) => part.type !== "toolCall" || STARTING_TOOLS.includes(part.name));
      work.drafts.launchAhead(call.id, origin, mayCopy);
    };
    const { profile: named, model: chosen, worktree, from, operationId } = call.arguments ?? {};
    const model = offered().models.find((listed) => listed.model === chosen)?.model;

    if (STARTING_TOOLS.includes(call.name)) {
      const origin = {
        profile: offered().profiles.find(({ name }) => name === named)?.name,
        model,
        worktree: worktree === true,
        from: typeof from === "string" && from.length >= SHORT_ID_CHARS ? shortId(from) : undefined,
      };
      launchUnlessGuessed(JSON.stringify(origin), () => origin);
    } else if (call.name === "pions_send" && typeof operationId === "string" && operationId.length >= SHORT_ID_CHARS) {
      launchUnlessGuessed(`follow-up ${model}`, () => {
        const previous = latestInThread(readOperation(find(work, operationId)));
        return previous.operation.end && { previous, model };
      });
    }
  });

  pi.on("tool_execution_end", ({ toolCallId }) => void current()?.work.drafts.abandon(toolCallId));
  pi.on("turn_start", () => guesses.clear());
  pi.on("agent_end", () => void current()?.work.drafts.abandonAll());
}
