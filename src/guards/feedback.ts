import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { count } from "../base/figures.ts";
import { oneLine } from "../base/plain.ts";
import type { GuardSettings } from "../config/guard-settings.ts";
import { toolText } from "../pi/messages.ts";
import { addFeedback, type Feedback, openFeedback, retireFeedback, SCOPES } from "../store/feedback.ts";
import type { RepositoryStore } from "../store/layout.ts";

const MAX_TEXT_CHARS = 500;
const NOTE_ROOM_CHARS = 40;

type Settings = GuardSettings["feedback"];

const scopeNamed = (given = "") => SCOPES.find((scope) => scope === (given.trim() || "project"));

/** The newest items that fit, by category. */
export function checkpoints(items: readonly Feedback[], maxChars: number): string {
  const categories = new Map<string, string>();
  let room = maxChars - NOTE_ROOM_CHARS;
  let shown = 0;
  for (const { id, category, text } of items) {
    const added = `${categories.has(category) ? "" : `${category}:\n`}- [${id}] ${oneLine(text, MAX_TEXT_CHARS)}\n`;
    room -= added.length;
    if (room < 0) break;
    categories.set(category, (categories.get(category) ?? "") + added);
    shown++;
  }
  const note = shown < items.length ? `${items.length - shown} older ones are not shown.` : "";
  return ([...categories.values()].join("") + note).trimEnd();
}

/** Puts the open items in the system prompt, which costs no extra request and survives compaction. */
export function showFeedback(pi: ExtensionAPI, store: RepositoryStore, { enabled, maxChars }: Settings): void {
  if (!enabled) return;
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    const list = checkpoints(openFeedback(store), maxChars);
    if (list)
      systemPromptOptions.sections.feedback = `The user has criticised how you work. Before you declare work done, check it against these:\n${list}`;
  });
}

export function installFeedback(pi: ExtensionAPI, store: RepositoryStore, settings: Settings): void {
  showFeedback(pi, store, settings);

  pi.registerTool({
    name: "capture_feedback",
    label: "Capture feedback",
    description:
      "Store the user's criticism of how you work, as a rule to follow from now on. Not for a task's requirements.",
    parameters: Type.Object({
      text: Type.String({ minLength: 1, maxLength: MAX_TEXT_CHARS }),
      category: Type.Optional(Type.String({ maxLength: 40 })),
      scope: Type.Optional(Type.String({ description: "project, or global for all projects" })),
    }),
    async execute(_id, { text, category, scope: given }) {
      const scope = scopeNamed(given);
      if (!scope) return toolText(`"scope" must be one of: ${SCOPES.join(", ")}.`, true);
      return toolText(
        `Stored as ${addFeedback(store, { text, scope, category: oneLine(category || "general", 40).toLowerCase() })}.`,
      );
    },
  });

  pi.registerTool({
    name: "resolve_feedback",
    label: "Resolve feedback",
    description: "Retire a feedback item that the user says no longer applies.",
    parameters: Type.Object({ id: Type.String() }),
    async execute(_id, { id }) {
      const item = openFeedback(store).find((open) => open.id === id);
      if (!item) return toolText(`There is no open item ${id}. get_feedback_checkpoints lists them.`, true);
      retireFeedback(store, item);
      return toolText(`Retired ${id}.`);
    },
  });

  pi.registerTool({
    name: "get_feedback_checkpoints",
    label: "Get feedback",
    description: "List the open feedback by category.",
    parameters: Type.Object({ category: Type.Optional(Type.String()) }),
    async execute(_id, { category }) {
      const items = openFeedback(store).filter((item) => !category || item.category === category.toLowerCase());
      return toolText(checkpoints(items, settings.maxChars) || "There is no open feedback.");
    },
  });

  pi.registerCommand("clear-feedback", {
    description: "Retire this project's feedback; with `global`, that for all projects",
    async handler(args, ctx) {
      const scope = scopeNamed(args);
      if (!scope) return ctx.ui.notify("Use /clear-feedback or /clear-feedback global.", "error");
      const items = openFeedback(store).filter((item) => item.scope === scope);
      const what = count(items.length, `${scope} feedback item`);
      if (items.length === 0) return ctx.ui.notify(`There are ${what}.`);
      if (!(await ctx.ui.confirm("Clear feedback?", `${what} will be retired.`))) return;
      for (const item of items) retireFeedback(store, item);
      ctx.ui.notify(`Retired ${what}.`);
    },
  });
}
