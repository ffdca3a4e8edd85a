import type { Theme } from "@earendil-works/pi-coding-agent";
import { shortId } from "../../base/ids.ts";
import { oneLine, plain } from "../../base/plain.ts";
import { asRefusal } from "../../base/refusal.ts";
import type { Snapshot } from "../../client/owned-here.ts";
import { listLine } from "../../format/list.ts";
import { statusAt } from "../../format/record.ts";
import { type Section, sectionLines, sectionsOf } from "../../format/show.ts";
import { latestEntries } from "../../pi/session-entries.ts";
import { readChunk } from "../../store/results.ts";
import { type Listing, listStore, type Summary, withoutDamaged } from "../../store/summaries.ts";
import { markRead } from "../../store/unread.ts";
import type { CallerSession } from "../session.ts";
import { paintState } from "./lines.ts";
import { actionsOf } from "./operation-actions.ts";
import type { PanelItem } from "./panel.ts";

const LATEST_MESSAGES = 5;
const CHECKED_ROWS = 50;

/** This session's operations, or the repository's, with live figures for those that the session follows. */
export function listOperations(session: CallerSession, everything: boolean): Listing {
  const { store } = session.work;
  const listed = listStore(store, everything ? undefined : session.caller.sessionId);
  const newest = withoutDamaged(store, listed.summaries.slice(0, CHECKED_ROWS));
  const summaries = newest.summaries.concat(listed.summaries.slice(CHECKED_ROWS));
  const unreadable = [...listed.unreadable, ...newest.unreadable];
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
    markRead(folder);
    return [{ title: "Answer", lines: [...plain(text).split("\n"), ...rest] }];
  } catch (error) {
    return [{ title: "Answer", lines: [asRefusal(error).message] }];
  }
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
      const record = sectionsOf(snapshot);
      const sections = [...record.slice(0, 1), ...liveSections(snapshot), ...record.slice(1)].filter(
        ({ lines }) => lines.length > 0,
      );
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
