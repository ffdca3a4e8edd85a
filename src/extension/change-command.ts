import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { changeWork } from "../api/changes/act.ts";
import { type CHANGE_ACTIONS, errorOf } from "../api/changes/outcome.ts";
import { readDiff } from "../api/changes/recorded.ts";
import { find } from "../api/find.ts";
import { plain } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { changeText } from "../format/changes.ts";
import { statOfPatch } from "../git/index.ts";
import { personIn, personLander } from "./landers.ts";
import type { CallerSession } from "./session.ts";
import { paintedDiff } from "./views/diff.ts";

/** `/pions diff`, `land`, `undo` and `discard`. The text that it gives is safe for a terminal. */
export async function runChangeCommand(
  action: (typeof CHANGE_ACTIONS)[number],
  rest: string,
  ctx: ExtensionContext,
  session: CallerSession,
): Promise<{ text: string; isError?: boolean }> {
  const words = rest.split(/\s+/).filter(Boolean);
  const [id, ...surplus] = words.filter((word) => action !== "diff" || word !== "--stat");
  if (id === undefined || surplus.length > 0)
    throw new Refusal("invalid_input", `Use /pions ${action} <id>${action === "diff" ? " [--stat]" : ""}.`);
  const folder = find(session.work, id);
  if (action !== "diff") {
    const lander = () => personLander(session, (title, message) => ctx.ui.confirm(title, message));
    const outcome = await changeWork(action, folder, personIn(session), lander);
    return { text: plain(changeText(outcome)), isError: errorOf(outcome) !== undefined };
  }
  const stored = session.work.snapshot(folder);
  if (words.includes("--stat")) return { text: plain(await statOfPatch(readDiff(stored))) };
  return { text: paintedDiff(stored, ctx.mode === "tui" ? ctx.ui.theme : undefined).join("\n") };
}
