import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { count } from "../src/base/figures.ts";
import { modelLabel } from "../src/operation/configuration.ts";
import type { Assignment } from "./assignment.ts";

/** Lets a person step into the worker's TUI, and puts on record that they did. What they type stays in the session. */
export function installPeople(pi: ExtensionAPI, assignment: Assignment): void {
  pi.on("input", ({ source, text }, ctx) => {
    if (source === "extension") return undefined;
    if (assignment.phase !== "working") {
      ctx.ui.notify("This worker has no task under way, so it takes no input.", "warning");
      return { action: "handled" };
    }
    assignment.report({ type: "intervened", action: "typed", detail: count(text.length, "character") });
    if (assignment.block?.cause !== "question") return undefined;
    assignment.inbox.push({ id: "", text, by: "a person", answersQuestion: true });
    assignment.events.emit("change");
    return { action: "handled" };
  });
  pi.on("user_bash", () => assignment.report({ type: "intervened", action: "shell", detail: "" }));
  pi.on("model_select", ({ model }) =>
    assignment.report({ type: "intervened", action: "model", detail: modelLabel(model) }),
  );
  pi.on("thinking_level_select", ({ level }) =>
    assignment.report({ type: "intervened", action: "thinking", detail: level }),
  );

  const refuse = (_event: unknown, ctx: ExtensionContext): { cancel: true } => {
    ctx.ui.notify("This session belongs to a Pions operation, so it cannot be switched.", "warning");
    return { cancel: true };
  };
  pi.on("session_before_switch", refuse);
  pi.on("session_before_fork", refuse);
  pi.on("session_before_tree", refuse);
}
