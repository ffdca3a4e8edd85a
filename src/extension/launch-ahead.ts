import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { find } from "../api/find.ts";
import type { Origin } from "../api/plan.ts";
import { SHORT_ID_CHARS } from "../base/ids.ts";
import { readOperation } from "../store/read.ts";
import { latestInThread } from "../store/threads.ts";
import { guessFromArguments, STARTING_TOOLS } from "./guesses.ts";
import type { Offer } from "./offer.ts";
import type { CallerSession } from "./session.ts";
import { giveSpare, installSpares } from "./spares.ts";

/** Reads the model's message stream for calls that will need a worker. */
export function installLaunchAhead(
  pi: ExtensionAPI,
  current: () => CallerSession | undefined,
  offered: () => Offer,
): void {
  /** What each streaming call was last taken to want. */
  const guesses = new Map<string, string>();

  pi.on("message_update", ({ assistantMessageEvent: event }) => {
    const session = current();
    if (!session || (event.type !== "toolcall_start" && event.type !== "toolcall_delta")) return;
    const call = event.partial.content[event.contentIndex];
    if (call?.type !== "toolCall" || !call.id) return;
    const { work } = session;
    const launch = (origin: () => Origin | undefined): void => {
      const earlier = event.partial.content.slice(0, event.contentIndex);
      const mayCopy = earlier.every((part) => part.type !== "toolCall" || STARTING_TOOLS.includes(part.name));
      work.drafts.launchAhead(call.id, origin, mayCopy);
    };
    const { task, operationId } = call.arguments ?? {};
    const origin = guessFromArguments(offered(), call.arguments ?? {});

    if (STARTING_TOOLS.includes(call.name)) {
      // The choices come before the task, and tell whether the spare will do.
      if (task === undefined && work.drafts.spare.isLaunched) return;
      const guess = JSON.stringify(origin);
      if (guesses.get(call.id) === guess) return;
      guesses.set(call.id, guess);
      giveSpare(session, call.id, origin);
      launch(() => origin);
    } else if (call.name === "pions_send" && typeof operationId === "string" && operationId.length >= SHORT_ID_CHARS) {
      const { model } = origin;
      const guess = `follow-up ${model}`;
      if (guesses.get(call.id) === guess) return;
      guesses.set(call.id, guess);
      launch(() => {
        const previous = latestInThread(readOperation(find(work, operationId)));
        return previous.operation.end && { previous, model };
      });
    }
  });

  installSpares(pi, current, offered);
  pi.on("tool_execution_end", ({ toolCallId }) => void current()?.work.drafts.abandon(toolCallId));
  pi.on("turn_start", () => guesses.clear());
  pi.on("agent_end", () => void current()?.work.drafts.abandonAll());
}
