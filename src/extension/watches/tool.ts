import { join } from "node:path";
import * as v from "valibot";
import { Refusal } from "../../base/refusal.ts";
import { PACKAGE_ROOT } from "../../process/programs.ts";
import { parseInput, type Tool } from "../tools/define.ts";
import { flag, text, upTo } from "../tools/fields.ts";
import { checkThroughGates } from "./first-check.ts";
import { WatchSpec } from "./spec.ts";
import { listText, statusText, watchLine } from "./views.ts";
import type { GatedCheck, Watches } from "./watches.ts";

const WATCH_TOOL = "pions_watch";
/** The description names it, which costs each request far less than an entry in Pi's list of skills. */
const SKILL = join(PACKAGE_ROOT, "skills/pions-watch/SKILL.md");

const { entries } = WatchSpec;
const Input = v.strictObject({
  action: v.picklist(["start", "list", "status", "stop", "resume"]),
  id: text,
  batch: upTo(Number.MAX_SAFE_INTEGER),
  event: upTo(Number.MAX_SAFE_INTEGER),
  all: flag,
  ...entries,
  name: v.optional(entries.name),
  purpose: v.optional(entries.purpose),
  mode: v.optional(entries.mode),
  command: v.optional(entries.command),
});

export function watchTool(current: () => Watches | undefined): Tool<typeof Input> {
  return {
    name: WATCH_TOOL,
    description: `Instead of polling CI, deploys or queues: run a check on an interval; only new events wake you. First read ${SKILL}`,
    exposure: "model-only",
    input: Input,
    async run({ action, id, batch, event, all = false, ...spec }, { session, ctx }) {
      const watches = current();
      if (!watches) throw new Refusal("unavailable", "Watches did not start in this session. Run /reload to see why.");
      if (action === "list") {
        const listed = watches.registry
          .listed(all)
          .map((watch) => ({ watchId: watch.id, name: watch.spec.name, state: watches.statusOf(watch) }));
        return { blocks: [listText(watches, all)], details: { watches: listed } };
      }
      if (action !== "start" && id === undefined) throw new Refusal("invalid_input", `"id" is required for ${action}.`);
      const gatedCheck: GatedCheck = (next) => checkThroughGates(session.pi, ctx, next);
      let watch =
        action === "start"
          ? await watches.start(parseInput(WatchSpec, spec), gatedCheck)
          : watches.registry.find(id ?? "");
      if (action === "stop") watch = await watches.stop(watch);
      if (action === "resume") watch = await watches.resume(watch, gatedCheck);
      const shown = action === "status" ? statusText(watches, watch, batch, event) : watchLine(watches, watch);
      const note = action === "start" ? "\nDo not poll it." : "";
      return { blocks: [shown + note], details: { watchId: watch.id, status: watches.statusOf(watch) } };
    },
  };
}

/** Whether a turn that these watches started may make this call. */
export function isAllowedAfterNotice(toolName: string, input: unknown, watchIds: readonly string[]): boolean {
  if (toolName !== WATCH_TOOL || !v.is(Input, input)) return false;
  const prefix = input.id?.trim().toLowerCase() ?? "";
  return (
    input.action === "list" ||
    input.action === "status" ||
    (input.action === "stop" && watchIds.some((id) => id.startsWith(prefix)))
  );
}
