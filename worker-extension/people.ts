import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getKeybindings, isKeyRelease } from "@earendil-works/pi-tui";
import { orLog } from "../src/base/diagnostics.ts";
import { STEP_OUT_KEY } from "../src/hosts/host.ts";
import { workspaceOf } from "../src/hosts/hosts.ts";
import { modelLabel } from "../src/operation/configuration.ts";
import type { Assignment } from "./assignment.ts";

const PERSON_LEFT_MS = 120_000;
/** A terminal reports these by itself: a change of focus, and the pointer. */
const NOT_A_KEY = /^\x1b\[(?:[IO]$|<\d)/;

/** Lets a person step into the worker's TUI, and puts on record that they did. What they type stays in the session. */
export function installPeople(pi: ExtensionAPI, assignment: Assignment): void {
  let absence: NodeJS.Timeout | undefined;
  const expectAbsence = (): void => {
    clearTimeout(absence);
    absence = setTimeout(() => assignment.dispatch({ type: "person_left" }), PERSON_LEFT_MS);
  };

  pi.on("session_start", ({ reason }, ctx) => {
    if (reason === "reload") expectAbsence();
    ctx.ui.onTerminalInput((data) => {
      if (NOT_A_KEY.test(data) || isKeyRelease(data)) return undefined;
      if (STEP_OUT_KEY.test(data)) {
        const workspace = workspaceOf(assignment.folder);
        if (workspace) void orLog("step out of a workspace", workspace.stepOut());
        return { consume: true };
      }
      expectAbsence();
      // In an idle Pi with text in its editor, Escape closes a menu or leaves a mode.
      const isEscape = getKeybindings().matches(data, "app.interrupt") && !(ctx.isIdle() && ctx.ui.getEditorText());
      assignment.dispatch({ type: isEscape ? "escape" : "key" });
      return undefined;
    });
  });
  pi.on("session_shutdown", () => clearTimeout(absence));

  pi.on("input", ({ source, text }, ctx) => {
    if (source === "extension") return undefined;
    if (assignment.state.phase !== "working") {
      ctx.ui.notify("This worker has no task under way, so it takes no input.", "warning");
      return { action: "handled" };
    }
    const isAnswer = assignment.dispatch({ type: "typed", text }).some(({ type }) => type === "end_wait");
    return isAnswer ? { action: "handled" } : undefined;
  });

  pi.registerCommand("done", {
    description: "Hand this worker's last answer back to its caller",
    async handler(_args, ctx) {
      const wasIdle = ctx.isIdle();
      assignment.dispatch({ type: "done" });
      if (!wasIdle) ctx.ui.notify("The worker is still busy. Its next answer goes back to its caller.");
    },
  });

  pi.on("user_bash", () => assignment.note({ type: "intervened", action: "shell", detail: "" }));

  const refuse = (_event: unknown, ctx: ExtensionContext): { cancel: true } => {
    ctx.ui.notify("This session belongs to a Pions operation, so it cannot be switched.", "warning");
    return { cancel: true };
  };
  pi.on("session_before_switch", refuse);
  pi.on("session_before_fork", refuse);
  pi.on("session_before_tree", refuse);
}

/** Records a change of model during the task. Install it first, so that it hears of a refit's before the task comes. */
export function installModelWatch(pi: ExtensionAPI, assignment: Assignment): void {
  const note = (action: "model" | "thinking", detail: string): void => {
    if (assignment.state.start) assignment.note({ type: "intervened", action, detail });
  };
  pi.on("model_select", ({ model }) => note("model", modelLabel(model)));
  pi.on("thinking_level_select", ({ level }) => note("thinking", level));
}
