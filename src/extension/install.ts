import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { usableProfiles } from "../config/profiles.ts";
import type { OwnOperation } from "../config/resolve.ts";
import { ownArguments } from "../pi/command.ts";
import type { PiSetup } from "../pi/setup.ts";
import { relayDialogs } from "./dialogs.ts";
import { Dispatcher } from "./dispatcher.ts";
import { installLaunchAhead } from "./launch-ahead.ts";
import { announceOperations } from "./notices/announcing.ts";
import { Telling, TOLD_ENTRY } from "./notices/ledger.ts";
import { CallerSession } from "./session.ts";
import { cancelTool, closeTool, sendTool } from "./tools/control.ts";
import { register, type Workplace } from "./tools/define.ts";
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
): () => Workplace | undefined {
  let workplace: Workplace | undefined;
  let finishStarting: (() => void) | undefined;
  const current = (): Workplace | undefined => workplace;

  for (const tool of delegateTools([])) register(pi, current, tool);
  register(pi, current, resultTool);
  register(pi, current, operationTool);
  register(pi, current, cancelTool);
  register(pi, current, waitTool);
  register(pi, current, sendTool);
  register(pi, current, transcriptTool);
  register(pi, current, closeTool);
  installLaunchAhead(pi, current);
  installCards(pi);

  pi.on("session_start", async ({ reason }, ctx) => {
    const session = new CallerSession(pi, ctx, own, setupOf(reason, ctx), reason === "reload");
    relayDialogs(session);
    announceOperations(session);
    const profiles = usableProfiles(session.profiles());
    if (profiles.length > 0) for (const tool of delegateTools(profiles)) register(pi, current, tool);
    workplace = { session, dispatcher: new Dispatcher(session), profileNames: profiles.map(({ name }) => name) };
    // Other extensions may still be starting, and then comes the prompt from the command line, if there is one.
    finishStarting = session.notices.hold();
    const { messages, fileArgs } = ownArguments();
    session.notices.mayWake = ctx.hasUI && (reason !== "startup" || messages.length + fileArgs.length === 0);
    if (session.isTrusted) await session.resume().catch((error) => session.warn(error));
  });
  pi.on("resources_discover", () => {
    finishStarting?.();
    finishStarting = undefined;
    if (!workplace?.session.notices.mayWake) workplace?.session.notices.deliver();
  });
  pi.on("agent_start", (_event, ctx) => {
    if (workplace) workplace.session.notices.mayWake = ctx.hasUI;
  });

  pi.on("tool_execution_end", ({ parentToolCallId, toolName, result }) => {
    const details: unknown = result?.details;
    const isOursAndNested = parentToolCallId !== undefined && toolName.startsWith("pions_");
    if (isOursAndNested && v.is(Telling, details) && details.told.length > 0)
      pi.appendEntry(TOLD_ENTRY, { told: details.told });
  });

  const deliverSoon = (): void => workplace?.session.notices.deliverSoon();
  pi.on("agent_settled", () => {
    workplace?.session.replied.clear();
    deliverSoon();
  });
  pi.on("session_compact", deliverSoon);
  pi.on("session_compact_failed", deliverSoon);
  pi.on("session_tree", deliverSoon);

  pi.on("session_shutdown", async () => {
    const closing = workplace;
    workplace = undefined;
    await closing?.session.close(closing.dispatcher.abandon());
  });
  return current;
}
