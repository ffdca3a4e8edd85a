import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { closeRestoredWorkspaces } from "../api/close.ts";
import { findUnattended } from "../api/list.ts";
import { orLog } from "../base/diagnostics.ts";
import { currentEnvironment } from "../base/environment.ts";
import { count } from "../base/figures.ts";
import { observeSetup } from "../pi/setup.ts";
import { keepingToolsOff } from "../pi/tools.ts";
import { installBus } from "./bus.ts";
import { installDelegation } from "./install.ts";
import type { CallerSession } from "./session.ts";
import { installForCommand } from "./shell/for-command.ts";
import { showStatusLine } from "./views/status-line.ts";
import { showWorkers } from "./views/widget.ts";
import { installWatches } from "./watches/install.ts";

export default function pions(pi: ExtensionAPI): void {
  if (installForCommand(pi)) return;
  const current = installDelegation(pi, observeSetup(pi));
  installBus(pi, current);
  const currentWatches = installWatches(pi, current);
  const running = () => {
    const session = current();
    const watches = currentWatches();
    return session && watches && ([session, watches] as const);
  };

  pi.on("session_start", async ({ reason }) => {
    const [session, watches] = running() ?? [];
    if (!session || !watches) return;

    showStatusLine(session, watches);
    showWorkers(session);

    if (reason === "startup") void orLog("close restored workspaces", closeRestoredWorkspaces(currentEnvironment()));
    try {
      if (reason !== "reload" && session.caller.isTrusted) pointToUnattended(session);
      const { diligence, guards } = session.caller.settings();
      if (!diligence) return;
      const { installDiligence } = await import("./diligence/install.ts");
      keepingToolsOff(pi, () => installDiligence(session, guards));
    } catch (error) {
      session.warn(error);
    }
  });

  pi.registerCommand("pions", {
    description: "Show and manage delegated work and watches",
    async getArgumentCompletions(typed) {
      const parts = running();
      return parts ? (await import("./command.ts")).completeCommand(typed, ...parts) : null;
    },
    async handler(args, ctx) {
      const parts = running();
      if (parts) await (await import("./command.ts")).runCommand(args, ctx, ...parts);
    },
  });
}

/** For the person alone: nothing here reaches the model, or counts as delivered. */
function pointToUnattended({ work, caller, ctx }: CallerSession): void {
  const { blocked, unread } = findUnattended(work.store, caller.sessionId);
  const parts = [blocked > 0 && count(blocked, "blocked worker"), unread > 0 && count(unread, "unread result")].filter(
    Boolean,
  );
  if (parts.length === 0) return;
  ctx.ui.notify(`Pions: this repository has ${parts.join(" and ")} from other sessions. See /pions, then press a.`);
}
