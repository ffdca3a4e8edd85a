import type { Theme } from "@earendil-works/pi-coding-agent";
import { cancel } from "../../api/cancel.ts";
import { close } from "../../api/close.ts";
import { send } from "../../api/send.ts";
import { shortId } from "../../base/ids.ts";
import { oneLine, plain } from "../../base/plain.ts";
import { asRefusal } from "../../base/refusal.ts";
import type { Snapshot } from "../../client/owned-here.ts";
import { listLine } from "../../format/list.ts";
import { sentNote } from "../../format/outcome.ts";
import { statusAt } from "../../format/record.ts";
import { type Section, sectionLines, sectionsOf } from "../../format/show.ts";
import { hostOf } from "../../hosts/hosts.ts";
import { latestEntries } from "../../pi/session-entries.ts";
import { readChunk } from "../../store/results.ts";
import { type Listing, listStore, type Summary } from "../../store/summaries.ts";
import { answerDialog } from "../dialogs.ts";
import type { CallerSession } from "../session.ts";
import { paintState } from "./lines.ts";
import type { PanelAction, PanelItem } from "./panel.ts";

const LATEST_MESSAGES = 5;

export function personIn(session: CallerSession): string {
  return `a person in ${session.caller.signature}`;
}

/** This session's operations, or the repository's, with live figures for those that the session follows. */
export function listOperations(session: CallerSession, everything: boolean): Listing {
  const { summaries, unreadable } = listStore(session.work.store, everything ? undefined : session.caller.sessionId);
  const live = (summary: Summary): Summary => {
    const snapshot = summary.endedAt === undefined && session.work.tracker.get(summary.operationId);
    return snapshot ? { ...summary, ...statusAt(snapshot) } : summary;
  };
  return { summaries: summaries.map(live), unreadable };
}

function liveSections(snapshot: Snapshot): Section[] {
  const { folder, operation, progress } = snapshot;
  const entries = latestEntries(folder.store.session(operation.request.thread), LATEST_MESSAGES);
  const messages =
    entries.length > 0 ? entries.map(({ role, text }) => `${role}: ${text}`) : (progress?.messages ?? []);
  const sections = [{ title: "Latest messages", lines: messages.map((message) => oneLine(message, 300)) }];
  if (!operation.acceptance) return sections;
  try {
    const { text, nextCursor } = readChunk(snapshot);
    const rest = nextCursor ? [`… \`pions result ${shortId(folder.id)}\` gives all of it.`] : [];
    return [...sections, { title: "Result", lines: [...plain(text).split("\n"), ...rest] }];
  } catch (error) {
    return [...sections, { title: "Result", lines: [asRefusal(error).message] }];
  }
}

function actionsOf(session: CallerSession, { operationId, state, endedAt, closed }: Summary): PanelAction[] {
  const folder = session.work.store.folder(operationId);
  const by = personIn(session);
  const jump: PanelAction = {
    key: "w",
    label: "workspace",
    async run() {
      const { worker, end } = session.work.snapshot(folder).operation;
      if (worker && (await hostOf(worker.placement).focus(worker.placement))) return "";
      return end
        ? "It has no workspace any more."
        : `It has no workspace. Run \`pions attach ${shortId(operationId)}\` in a terminal.`;
    },
  };
  const message: PanelAction = {
    key: "s",
    label: endedAt === undefined ? "steer" : "follow up",
    needs: "text",
    run: async (text) =>
      sentNote(
        await send(session.work, folder, { text, by, callId: "/pions", isFromPerson: true, hasSeen: () => true }),
      ),
  };
  const stop: PanelAction = {
    key: "x",
    label: "cancel",
    needs: "twice",
    run: async () => `It is ${(await cancel(folder, by)).operation.state}.`,
  };
  const retire: PanelAction = {
    key: "c",
    label: "close thread",
    needs: "twice",
    run: async () => `Closed ${shortId((await close(session.work.snapshot(folder), by, false)).folder.id)}.`,
  };
  const answer: PanelAction = {
    key: "d",
    label: "answer dialog",
    leavesPanel: true,
    run: async () =>
      (await answerDialog(session, session.work.snapshot(folder))) ? "The worker has your answer." : "",
  };
  const hasDialog = state === "blocked" && session.work.snapshot(folder).operation.block?.dialog !== undefined;
  return closed ? [] : [...(hasDialog ? [answer] : []), jump, message, endedAt === undefined ? stop : retire];
}

export function operationItems(session: CallerSession, everything: boolean): PanelItem[] {
  const { summaries, unreadable } = listOperations(session, everything);
  const items = summaries.map((summary) => ({
    id: summary.operationId,
    get actions() {
      return actionsOf(session, summary);
    },
    line(theme: Theme) {
      const snapshot = summary.endedAt === undefined && session.work.tracker.get(summary.operationId);
      const activity = snapshot && statusAt(snapshot).activity;
      return (
        listLine(summary, (state, shown) => paintState(theme, state, shown)) +
        (activity ? theme.fg("dim", `  ${oneLine(activity, 160)}`) : "")
      );
    },
    details(theme: Theme) {
      const snapshot = session.work.snapshot(session.work.store.folder(summary.operationId));
      const sections = [...sectionsOf(snapshot), ...liveSections(snapshot)].filter(({ lines }) => lines.length > 0);
      return sectionLines(sections, (title) => theme.fg("accent", title));
    },
  }));
  const damaged = unreadable.map(({ operationId: id, problem }) => ({
    id,
    actions: [],
    line: (theme: Theme) => `${oneLine(shortId(id), 8)}  ${theme.fg("error", "corrupt")}`,
    details: () => [oneLine(problem, 600)],
  }));
  return [...items, ...damaged];
}
