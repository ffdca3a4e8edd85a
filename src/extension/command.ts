import { writeFileSync } from "node:fs";
import { type ExtensionContext, getAgentDir, parseFrontmatter, VERSION } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { cancel } from "../api/cancel.ts";
import { CHANGE_ACTIONS } from "../api/changes/outcome.ts";
import { close } from "../api/close.ts";
import { find } from "../api/find.ts";
import { diagnose, findingLines } from "../audit/doctor.ts";
import { shortId } from "../base/ids.ts";
import { plain } from "../base/plain.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";
import { peek, recover } from "../client/observe.ts";
import { checkPins } from "../config/caller.ts";
import { findProfileProblem, resolveWorker } from "../config/resolve.ts";
import { listLine, totalsLine } from "../format/list.ts";
import { closedText, outcomeText } from "../format/outcome.ts";
import { sectionLines, sectionsOf } from "../format/show.ts";
import type { Summary } from "../store/summaries.ts";
import { runChangeCommand } from "./change-command.ts";
import { answerDialog } from "./dialogs.ts";
import { personIn } from "./landers.ts";
import { profileItems, runInBackground } from "./run-command.ts";
import type { CallerSession } from "./session.ts";
import { openPanel } from "./views/open-panel.ts";

import { listOperations } from "./views/operation-items.ts";
import { runWatchCommand, WATCH_VERBS } from "./watches/views.ts";
import type { Watches } from "./watches/watches.ts";

const MAX_LISTED = 50;
const WORK_FOR: Readonly<Record<string, readonly Summary["work"][]>> = {
  "diff ": ["unlanded", "landed", "discarded", "continued"],
  "land ": ["unlanded", "discarded"],
  "undo ": ["landed"],
  "discard ": ["unlanded"],
};
const VERBS = ["run", "list", "show", "answer", "cancel", "close", ...CHANGE_ACTIONS, "doctor", "watch"];
const USAGE =
  "Use /pions, /pions run [profile] <task>, list [all], show <id>, answer <id>, cancel <id>, close <id> [force], diff <id>, land <id>, undo <id>, discard <id>, doctor or watch.";

export async function runCommand(
  args: string,
  ctx: ExtensionContext,
  session: CallerSession,
  watches: Watches,
): Promise<void> {
  const [, verb = "", rest = ""] = /^\s*(\S*)\s*(.*)$/s.exec(args) ?? [];
  try {
    if (verb !== "doctor") session.caller.requireTrust();
    if (verb !== "doctor" && verb !== "watch")
      await Promise.all([recover(session.work.store), session.recoverLandings()]);
    if (verb === "" && ctx.mode === "tui") return await openPanel(ctx, session, watches);
    const action = CHANGE_ACTIONS.find((known) => known === verb);
    if (action) {
      const { text, isError } = await runChangeCommand(action, rest, ctx, session);
      return say(ctx, text, isError ? "error" : "info");
    }
    const text =
      verb === "watch"
        ? await runWatchCommand(watches, rest)
        : (await answer(verb || "list", rest, session)).join("\n");
    say(ctx, plain(text), "info");
  } catch (error) {
    if (!session.work.isClosed) say(ctx, plain(asRefusal(error).message), "error");
  }
}

/** `text` must be safe for a terminal. */
function say(ctx: ExtensionContext, text: string, type: "info" | "error"): void {
  // Without a UI, Pi drops notifications and sends whatever an extension prints to standard error.
  if (ctx.hasUI) ctx.ui.notify(text, type);
  else writeFileSync(ctx.mode === "print" && type === "info" ? 1 : 2, `${text}\n`);
}

async function answer(verb: string, rest: string, session: CallerSession): Promise<string[]> {
  if (verb === "run") return [await runInBackground(rest, session)];
  const [first, second, ...surplus] = rest.split(/\s+/).filter(Boolean);
  const isPlain = second === undefined;
  if (verb === "list" && isPlain && (first === undefined || first === "all")) {
    const { summaries, unreadable } = listOperations(session, first === "all");
    const shown = summaries.slice(0, MAX_LISTED);
    return [
      ...shown.map((summary) => listLine(summary)),
      ...unreadable.map(({ problem }) => problem),
      summaries.length === 0 && first !== "all"
        ? "This session has no operations. /pions list all shows the repository's."
        : totalsLine(summaries, shown.length),
    ];
  }
  if (verb === "doctor" && first === undefined) {
    const project = session.ctx.isProjectTrusted() ? session.caller : undefined;
    return findingLines(
      await diagnose({
        agentFolder: getAgentDir(),
        project,
        pi: { version: VERSION, parseFrontmatter },
        async profileResolver() {
          const caller = await project?.describe();
          return caller && ((profile) => findProfileProblem(caller, profile));
        },
        async defaultWorker() {
          if (!project) return undefined;
          const caller = await session.caller.describe();
          const { resolved } = resolveWorker(caller, undefined);
          checkPins(caller, resolved);
          return resolved;
        },
      }),
    );
  }
  if (verb === "show" && first && isPlain) return sectionLines(sectionsOf(await peek(find(session.work, first))));
  if (verb === "answer" && first && isPlain) {
    if (!session.ctx.hasUI) throw new Refusal("unavailable", "Answering a dialog needs Pi in TUI or RPC mode.");
    const isAnswered = await answerDialog(session, session.work.snapshot(find(session.work, first)));
    return [isAnswered ? "The worker has your answer." : "The dialog was closed in the worker."];
  }
  if (verb === "cancel" && first && isPlain)
    return [outcomeText(await cancel(find(session.work, first), personIn(session)))];
  if (verb === "close" && first && (isPlain || second === "force") && surplus.length === 0) {
    const closed = await close(session.work.snapshot(find(session.work, first)), personIn(session), second === "force");
    return [closedText(closed)];
  }
  throw new Refusal("invalid_input", USAGE);
}

/** Pi replaces all of the arguments with the chosen value. */
export function completeCommand(typed: string, session: CallerSession, watches: Watches): AutocompleteItem[] | null {
  const lead = typed.slice(0, typed.lastIndexOf(" ") + 1);
  const offer = (words: readonly string[]): AutocompleteItem[] => words.map((word) => ({ value: word, label: word }));
  const offerId = (id: string, description: string): AutocompleteItem => ({
    value: shortId(id),
    label: shortId(id),
    description,
  });
  let items: AutocompleteItem[] = [];
  if (lead === "") items = offer(VERBS);
  if (lead === "run ") items = profileItems(session);
  if (lead === "watch ") items = offer(WATCH_VERBS);
  if (/^watch (show|stop|resume) $/.test(lead))
    items = watches.registry.listed(true).map(({ id, spec }) => offerId(id, plain(spec.name)));
  if (/^(show|answer|cancel|close) $/.test(lead) && session.ctx.isProjectTrusted()) {
    const fitting = listOperations(session, true).summaries.filter(
      ({ endedAt }) => lead === "show " || (endedAt === undefined) === (lead !== "close "),
    );
    items = fitting.map(({ operationId, state, name }) => offerId(operationId, `${state} ${plain(name)}`));
  }
  if (Object.hasOwn(WORK_FOR, lead) && session.ctx.isProjectTrusted()) {
    const fitting = listOperations(session, true).summaries.filter(
      ({ work }) => work && WORK_FOR[lead]?.includes(work),
    );
    items = fitting.map(({ operationId, work, name }) => offerId(operationId, `${work} ${plain(name)}`));
  }
  const matching = items.filter(({ value }) => (lead + value).startsWith(typed)).slice(0, MAX_LISTED);
  return matching.length > 0 ? matching.map((item) => ({ ...item, value: lead + item.value })) : null;
}
