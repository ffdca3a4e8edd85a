import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import type { OwnOperation } from "../config/caller.ts";
import { ownArguments } from "../pi/command.ts";
import { onSessionEnd } from "../pi/session-end.ts";
import type { PiSetup } from "../pi/setup.ts";
import { keepingToolsOff } from "../pi/tools.ts";
import { PiCaller } from "./caller.ts";
import { relayDialogs } from "./dialogs.ts";
import { installLaunchAhead } from "./launch-ahead.ts";
import { announceOperations } from "./notices/announcing.ts";
import { Telling, TOLD_ENTRY } from "./notices/ledger.ts";
import { endKey } from "./notices/news.ts";
import { remindOfUnfinished } from "./notices/reminder.ts";
import { loadOffer, NO_OFFER } from "./offer.ts";
import { CallerSession } from "./session.ts";
import { serveOwnShell } from "./shell/in-worker.ts";
import { changesTool } from "./tools/changes.ts";
import { cancelTool, closeTool, sendTool } from "./tools/control.ts";
import { labelTypeErrors, register } from "./tools/define.ts";
import { delegateTools } from "./tools/delegate.ts";
import { operationTool, resultTool } from "./tools/inspect.ts";
import { transcriptTool } from "./tools/transcript.ts";
import { waitTool } from "./tools/wait.ts";
import { installCards } from "./views/rows.ts";

/** Gives a Pi the delegation tools. `own` is set when that Pi is itself a worker. */
export function installDelegation(
  pi: ExtensionAPI,
  setupOf: (reason: string, ctx: ExtensionContext) => PiSetup,
  own?: OwnOperation,
): () => CallerSession | undefined {
  let session: CallerSession | undefined;
  let offer = NO_OFFER;
  let finishStarting: (() => void) | undefined;
  const current = (): CallerSession | undefined => session;

  for (const tool of delegateTools(offer)) register(pi, current, tool);
  register(pi, current, resultTool);
  register(pi, current, operationTool);
  register(pi, current, cancelTool);
  register(pi, current, waitTool);
  register(pi, current, sendTool(offer));
  register(pi, current, transcriptTool);
  register(pi, current, closeTool);
  register(pi, current, changesTool);
  installLaunchAhead(pi, current, () => offer);
  labelTypeErrors(pi);
  installCards(pi);

  pi.on("session_start", async ({ reason }, ctx) => {
    const caller = new PiCaller(pi, ctx, setupOf(reason, ctx), own);
    const started = new CallerSession(pi, ctx, caller);
    session = started;
    relayDialogs(started);
    announceOperations(started);
    offer = loadOffer(started, reason === "reload");
    keepingToolsOff(pi, () => {
      for (const tool of delegateTools(offer)) register(pi, current, tool);
      if (offer.models.length > 0) register(pi, current, sendTool(offer));
    });
    if (own) serveOwnShell(started, own.id);
    // Other extensions may still be starting, and then comes the prompt from the command line, if there is one.
    finishStarting = session.notices.hold();
    const { messages, fileArgs } = ownArguments();
    session.notices.mayWake = ctx.hasUI && (reason !== "startup" || messages.length + fileArgs.length === 0);
    if (!caller.isTrusted) return;
    let told: ReadonlySet<string> | undefined;
    const isKnownToHaveEnded = (id: string): boolean => {
      told ??= started.ledger.read();
      return told.has(endKey(id));
    };
    await started.recoverLandings();
    await started.work.resume(isKnownToHaveEnded).catch((error) => started.warn(error));
  });
  pi.on("resources_discover", () => {
    finishStarting?.();
    finishStarting = undefined;
    if (!session?.notices.mayWake) session?.notices.deliver();
  });
  pi.on("agent_start", (_event, ctx) => {
    if (session) session.notices.mayWake = ctx.hasUI;
  });

  pi.on("tool_execution_end", ({ parentToolCallId, toolName, result }) => {
    const details: unknown = result?.details;
    const isOursAndNested = parentToolCallId !== undefined && toolName.startsWith("pions_");
    if (isOursAndNested && v.is(Telling, details) && details.told.length > 0)
      pi.appendEntry(TOLD_ENTRY, { told: details.told });
  });

  const deliverSoon = (): void => session?.notices.deliverSoon();
  pi.on("agent_settled", () => {
    session?.ledger.replied.clear();
    deliverSoon();
  });
  pi.on("session_compact", () => {
    if (session) remindOfUnfinished(session);
    deliverSoon();
  });
  pi.on("session_compact_failed", deliverSoon);
  pi.on("session_tree", deliverSoon);

  onSessionEnd(pi, async () => {
    const closing = session;
    session = undefined;
    await closing?.work.close();
  });
  return current;
}
