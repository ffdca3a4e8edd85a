import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import * as v from "valibot";
import { count } from "../../base/figures.ts";
import type { GuardSettings } from "../../config/guard-settings.ts";
import { finalCheck, isAnswered, MARKS } from "../../guards/final-check.ts";
import { Verdict } from "../../operation/evidence.ts";
import { MAX_REQUIREMENT_CHARS } from "../../operation/limits.ts";
import { oneOf, toolText, withMessage } from "../../pi/messages.ts";

const ENTRY_TYPE = "pions-spec";
const MARK_TOOL = "update_spec_status";
const PRIORITIES = ["must", "should", "may"] as const;
const MAX_SPECS = 200;

const Spec = v.object({
  id: v.string(),
  text: v.string(),
  area: v.string(),
  priority: v.picklist(PRIORITIES),
  parent: v.optional(v.string()),
  status: Verdict.entries.status,
  evidence: v.string(),
});
type Spec = v.InferOutput<typeof Spec>;

const Change = v.object({ put: v.optional(Spec), retire: v.array(v.string()) });
type Change = v.InferOutput<typeof Change>;

/** Replayed from the branch, so the list moves with the session's tree. Retired specs stay in the file as its archive. */
function specsOf({ sessionManager }: ExtensionContext): { specs: Map<string, Spec>; nextId: string } {
  const specs = new Map<string, Spec>();
  const ids = new Set<string>();
  for (const entry of sessionManager.getBranch()) {
    if (entry.type !== "custom" || entry.customType !== ENTRY_TYPE || !v.is(Change, entry.data)) continue;
    const { put, retire } = entry.data;
    for (const id of retire) specs.delete(id);
    if (put) specs.set(put.id, put);
    if (put) ids.add(put.id);
  }
  return { specs, nextId: `S${ids.size + 1}` };
}

const fold = (text: string): string => text.toLowerCase().replace(/\s+/g, " ").trim().replace(/\.$/, "");

/** The person's own agent keeps a list of what they asked for, and checks it before it ends a task. */
export function installSpecs(pi: ExtensionAPI, { maxReminders }: GuardSettings["requirements"]): void {
  let reminders = 0;
  let touched = false;
  let hasActed = false;
  const record = (change: Change): void => {
    touched = true;
    pi.appendEntry(ENTRY_TYPE, change);
  };
  const unknown = (id: string) => toolText(`There is no spec ${id}. get_task_specs lists them.`, true);

  pi.registerTool({
    name: "capture_spec",
    label: "Capture spec",
    description: "Record one requirement that the user stated for the task, as soon as they state it.",
    parameters: Type.Object({
      text: Type.String({ minLength: 1, maxLength: MAX_REQUIREMENT_CHARS }),
      area: Type.Optional(Type.String({ maxLength: 100 })),
      priority: Type.Optional(Type.String({ description: PRIORITIES.join(", ") })),
      parent: Type.Optional(Type.String({ description: "The id of the spec that this is a part of" })),
      supersedes: Type.Optional(Type.String({ description: "The id of the spec that this replaces" })),
    }),
    async execute(_id, { text, area, priority: given, parent, supersedes }, _signal, _update, ctx) {
      const priority = PRIORITIES.find((known) => known === (given || "must"));
      if (!priority) return toolText(`"priority" must be one of: ${PRIORITIES.join(", ")}.`, true);
      const { specs, nextId: id } = specsOf(ctx);
      const missing = [parent, supersedes].find((named) => named && !specs.has(named));
      if (missing) return unknown(missing);
      const twin = [...specs.values()].find((spec) => spec.id !== supersedes && fold(spec.text) === fold(text));
      if (twin) return toolText(`That is on record already as ${twin.id}.`);
      if (specs.size >= MAX_SPECS && !supersedes)
        return toolText(`There are ${MAX_SPECS} specs already. Ask the user to run /clear-specs.`, true);
      const put: Spec = {
        id,
        text,
        area: area || "general",
        priority,
        parent: parent || undefined,
        status: "unmarked",
        evidence: "",
      };
      record({ put, retire: supersedes ? [supersedes] : [] });
      return toolText(`Recorded as ${id}.`);
    },
  });

  pi.registerTool({
    name: "get_task_specs",
    label: "Get specs",
    description: "List the requirements on record, with their status.",
    parameters: Type.Object({}),
    async execute(_id, _params, _signal, _update, ctx) {
      const lines = [...specsOf(ctx).specs.values()].map(
        ({ id, priority, area, parent, status, text, evidence }) =>
          `${id} [${priority}, ${area}${parent ? `, part of ${parent}` : ""}] ${status}: ${text}${evidence ? ` (${evidence})` : ""}`,
      );
      return toolText(lines.join("\n") || "There are no specs.");
    },
  });

  pi.registerTool({
    name: MARK_TOOL,
    label: "Update spec",
    description: "Mark a requirement, with the evidence that you have for it.",
    parameters: Type.Object({
      id: Type.String(),
      status: oneOf(MARKS),
      evidence: Type.String({ minLength: 1, maxLength: 1000 }),
    }),
    async execute(_id, { id, status, evidence }, _signal, _update, ctx) {
      const spec = specsOf(ctx).specs.get(id);
      if (!spec) return unknown(id);
      record({ put: { ...spec, status, evidence }, retire: [] });
      return toolText(`${id} is ${status}.`);
    },
  });

  pi.on("input", () => {
    reminders = 0;
    touched = false;
  });
  pi.on("tool_execution_start", () => {
    hasActed = true;
  });
  pi.on("agent_before_settle", (event, ctx) => {
    // An agent that answers a reminder with words alone is waiting for the person, as with a question.
    if (!isAnswered(event) || (reminders > 0 && !hasActed)) return undefined;
    // What an earlier task left unmet was reported then, and is not brought up with every later question.
    const due = [...specsOf(ctx).specs.values()].filter(
      ({ priority, status }) => priority !== "may" && (touched || status === "unmarked"),
    );
    const reminder = finalCheck(due, maxReminders - reminders, `Mark each with ${MARK_TOOL}.`);
    if (!reminder) return undefined;
    reminders++;
    hasActed = false;
    return withMessage(event, reminder);
  });

  pi.registerCommand("clear-specs", {
    description: "Archive the task's requirements and start afresh",
    async handler(_args, ctx) {
      const retire = [...specsOf(ctx).specs.keys()];
      if (retire.length === 0) return ctx.ui.notify("There are no specs.");
      if (
        !(await ctx.ui.confirm("Clear specs?", `${count(retire.length, "spec")} will be archived in the session file.`))
      )
        return;
      record({ retire });
      ctx.ui.notify(`Archived ${count(retire.length, "spec")}.`);
    },
  });
}
