import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { shortId } from "../base/ids.ts";
import { oneLine, plain } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { observe } from "../client/observe.ts";
import type { Snapshot } from "../client/owned-here.ts";
import { requestOfOwner } from "../client/requests.ts";
import type { Dialog, DialogAnswer } from "../operation/events.ts";
import { labelOf } from "../store/read.ts";
import type { CallerSession } from "./session.ts";

type Value = DialogAnswer["value"];

async function ask(
  ui: ExtensionUIContext,
  heading: string,
  text: string,
  dialog: Dialog,
  signal: AbortSignal,
): Promise<Value> {
  if (dialog.kind === "confirm") return ui.confirm(heading, plain(text), { signal });
  const title = `${heading}\n${plain(text)}`;
  if (dialog.kind === "input") return ui.input(title, undefined, { signal });
  const labels = dialog.options.map((option) => plain(option));
  const choice = await ui.select(title, labels, { signal });
  return choice === undefined ? undefined : labels.indexOf(choice);
}

const nameOf = (snapshot: Snapshot): string => `Worker ${shortId(snapshot.folder.id)} "${labelOf(snapshot)}"`;

/** Shows a worker's dialog here, until it is answered here or anywhere else. False if it was not answered here. */
export async function answerDialog(session: CallerSession, snapshot: Snapshot): Promise<boolean> {
  const { folder, operation } = snapshot;
  const { block } = operation;
  if (block?.cause !== "dialog") throw new Refusal("forbidden", `Operation ${folder.id} has no dialog open.`);
  if (!block.dialog) throw new Refusal("forbidden", whereToAnswer(snapshot));

  const over = new AbortController();
  const isOver = ({ operation: now }: Snapshot): boolean => now.block?.report !== block.report;
  const close = (): void => over.abort();
  session.work.events.once("closed", close);
  observe(folder, isOver, over.signal).then(close, close);
  const value = await ask(session.ctx.ui, `${nameOf(snapshot)} asks:`, block.text, block.dialog, over.signal);
  session.work.events.off("closed", close);
  if (over.signal.aborted) return false;
  close();
  await requestOfOwner(folder, { type: "answer", block: block.report, value, where: "caller" });
  return true;
}

function whereToAnswer(snapshot: Snapshot): string {
  const text = oneLine(snapshot.operation.block?.text ?? "", 200);
  const id = shortId(snapshot.folder.id);
  return `${nameOf(snapshot)} shows a dialog that can be answered only there: ${text}. Step in from /pions, or run \`pions attach ${id}\`.`;
}

/** Brings workers' dialogs to the person (invariant 16), one at a time so that no key lands in the wrong one. */
export function relayDialogs(session: CallerSession): void {
  const seen = new Set<string>();
  let queue = Promise.resolve();

  const relay = async (snapshot: Snapshot, report: number): Promise<void> => {
    const { folder } = snapshot;
    const { block } = session.work.tracker.get(folder.id)?.operation ?? {};
    if (session.work.isClosed || block?.report !== report) return;
    // In a worker nobody reads a notification, while its own dialogs travel on to its caller.
    const isAwaited = session.foreground.has(folder.id) || session.caller.own !== undefined;
    if (!session.ctx.hasUI) {
      if (isAwaited) await requestOfOwner(folder, { type: "answer", block: report, where: "nobody" });
    } else if (block.dialog && isAwaited) {
      await answerDialog(session, snapshot);
    } else if (block.dialog) {
      const how = `Answer it in /pions, or with /pions answer ${shortId(folder.id)}.`;
      session.warn(`${nameOf(snapshot)} asks: ${oneLine(block.text, 200)} ${how}`);
    } else if (session.caller.own) {
      await mirrorInWorker(session, snapshot, report);
    } else {
      session.warn(whereToAnswer(snapshot));
    }
  };

  session.work.events.on("operation", (snapshot) => {
    const { block } = snapshot.operation;
    const key = `${snapshot.folder.id} ${block?.report}`;
    if (block?.cause !== "dialog" || seen.has(key)) return;
    seen.add(key);
    queue = queue.then(() => relay(snapshot, block.report)).catch((error) => session.warn(error));
  });
}

/** Passes word of a child's dialog up to the person. Dismissing that word gives the child up, so nothing hangs. */
async function mirrorInWorker(session: CallerSession, snapshot: Snapshot, report: number): Promise<void> {
  const over = new AbortController();
  const close = (): void => over.abort();
  observe(snapshot.folder, ({ operation }) => operation.block?.report !== report, over.signal).then(close, close);
  const choice = await session.ctx.ui.select(whereToAnswer(snapshot), ["I will answer it there"], {
    signal: over.signal,
  });
  if (choice === undefined && !over.signal.aborted) {
    await requestOfOwner(snapshot.folder, { type: "answer", block: report, where: "nobody" });
  }
  close();
}
