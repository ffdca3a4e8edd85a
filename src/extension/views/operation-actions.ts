import type { KeyId } from "@earendil-works/pi-tui";
import { cancel } from "../../api/cancel.ts";
import type { ChangeAction } from "../../api/changes/act.ts";
import { changeWork } from "../../api/changes/act.ts";
import { close } from "../../api/close.ts";
import { send } from "../../api/send.ts";
import { currentEnvironment } from "../../base/environment.ts";
import { plain } from "../../base/plain.ts";
import { changeText } from "../../format/changes.ts";
import { closedText, sentNote } from "../../format/outcome.ts";
import { hostOf, workspaceOf } from "../../hosts/hosts.ts";
import { viewTerminal } from "../../hosts/viewer.ts";
import type { Block } from "../../operation/events.ts";
import type { OperationFolder } from "../../store/layout.ts";
import type { Summary } from "../../store/summaries.ts";
import { answerDialog } from "../dialogs.ts";
import { personIn, personLander } from "../landers.ts";
import type { CallerSession } from "../session.ts";
import { paintedDiff } from "./diff.ts";
import type { PanelAction, PanelControls } from "./panel.ts";

/** The keys for a worktree's work, as far as it has come. */
function changeActions(session: CallerSession, folder: OperationFolder): PanelAction[] {
  const stored = session.work.snapshot(folder);
  const { end, landed, landedWith, isDiscarded, isHandedOn } = stored.operation;
  if (!end?.work?.files.length) return [];
  const diff: PanelAction = {
    key: "f",
    label: "diff",
    run: async (_text, panel) => {
      panel.show((theme) => paintedDiff(stored, theme));
      return "";
    },
  };
  const change = (key: KeyId, action: ChangeAction): PanelAction => ({
    key,
    label: action,
    needs: "twice",
    async run(_text, panel) {
      const outcome = await changeWork(action, folder, personIn(session), () => personLander(session, panel.confirm));
      panel.show(() => plain(changeText(outcome)).split("\n"));
      return "";
    },
  });
  if (landed) return [diff, change("u", "undo")];
  if (isHandedOn || landedWith) return [diff];
  return [diff, change("l", "land"), ...(isDiscarded ? [] : [change("r", "discard")])];
}

async function stepIn(session: CallerSession, folder: OperationFolder, panel: PanelControls): Promise<string> {
  if (await workspaceOf(folder)?.stepIn(currentEnvironment())) return "";
  const { worker, end, state } = session.work.snapshot(folder).operation;
  const socket = worker && !end ? hostOf(worker.placement).viewerSocket(worker.placement) : undefined;
  if (!socket) return `It is ${state}, and has no terminal${end ? " any more" : " yet"}.`;
  const hasDetached = await panel.withTerminal(() => viewTerminal(folder, socket));
  return hasDetached ? "" : "The worker has exited.";
}

function sendLabel({ endedAt }: Summary, block: Block | undefined): string {
  if (endedAt !== undefined) return "follow up";
  return block?.cause === "question" ? "answer" : "steer";
}

/** What the panel's keys do to an operation as it is now. */
export function actionsOf(session: CallerSession, summary: Summary): PanelAction[] {
  const { operationId, state, endedAt, closed } = summary;
  const { work } = session;
  const folder = work.store.folder(operationId);
  const by = personIn(session);
  const block = state === "blocked" ? work.snapshot(folder).operation.block : undefined;
  const sendText = async (text: string, interrupts?: true): Promise<string> => {
    // The person saw the question that was open when they pressed the key.
    const hasSeen = (_id: string, report: number): boolean => !interrupts && report === block?.report;
    return sentNote(await send(work, folder, { text, by, callId: "/pions", isFromPerson: true, interrupts, hasSeen }));
  };

  const answer: PanelAction = {
    key: "d",
    label: "answer dialog",
    run: async () => ((await answerDialog(session, work.snapshot(folder))) ? "The worker has your answer." : ""),
  };
  const enter: PanelAction = { key: "w", label: "step in", run: (_text, panel) => stepIn(session, folder, panel) };
  const message: PanelAction = {
    key: "s",
    label: sendLabel(summary, block),
    needs: "text",
    run: (text) => sendText(text),
  };
  const interrupt: PanelAction = { key: "i", label: "interrupt", needs: "text", run: (text) => sendText(text, true) };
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
    run: async () => closedText(await close(work.snapshot(folder), by, false)),
  };

  if (closed) return changeActions(session, folder);
  if (endedAt !== undefined) return [...changeActions(session, folder), enter, message, retire];
  return [...(block?.dialog ? [answer] : []), enter, message, ...(state === "running" ? [interrupt] : []), stop];
}
