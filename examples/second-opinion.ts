// `/second-opinion <question>` has a worker answer, without a turn of your own model.
// Try it with `pi -e examples/second-opinion.ts`.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Connect, Pions } from "../bus.d.ts";

const TIMEOUT_MS = 10 * 60_000;

function findPions(pi: ExtensionAPI): Pions | undefined {
  let found: Pions | undefined;
  const connect: Connect = (pions) => {
    found = pions;
  };
  pi.events.emit("pions:connect", connect);
  return found;
}

export default function secondOpinion(pi: ExtensionAPI): void {
  pi.registerCommand("second-opinion", {
    description: "Ask a worker that has not seen this conversation",
    async handler(task, ctx) {
      const pions = findPions(pi);
      if (!pions) return ctx.ui.notify("This command needs Pions.", "error");

      const { operationId } = await pions.start({ task, name: "second opinion" });
      let outcome = await pions.wait(operationId, { timeoutMs: TIMEOUT_MS });
      while (outcome.question !== undefined) {
        const message = await ctx.ui.input(outcome.question);
        if (!message) break;
        await pions.send({ operationId, message });
        outcome = await pions.wait(operationId, { timeoutMs: TIMEOUT_MS });
      }
      if (outcome.state !== "completed") outcome = await pions.cancel(operationId);
      // A worker's text may hold control characters, which must not reach the terminal.
      const shown = (outcome.text ?? `No opinion: ${outcome.reason}.`).replace(/[^\P{Cc}\n]/gu, " ");
      ctx.ui.notify(shown);
    },
  });
}
