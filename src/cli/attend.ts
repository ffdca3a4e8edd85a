import { randomUUID } from "node:crypto";
import { wait } from "../api/wait.ts";
import { orLog } from "../base/diagnostics.ts";
import { shortId } from "../base/ids.ts";
import { observe } from "../client/observe.ts";
import type { Snapshot } from "../client/owned-here.ts";
import { requestOfOwner } from "../client/requests.ts";
import type { Operation } from "../operation/state.ts";
import { COMMAND_SESSION } from "../protocol/shell.ts";
import type { OperationFolder } from "../store/layout.ts";
import { labelOf } from "../store/read.ts";
import { BY } from "./output.ts";
import { askDialog, askForAnswer, showQuestion } from "./person.ts";
import { ProgressLine } from "./progress.ts";

const NO_ANSWER = "Nobody can answer your question. Decide for yourself, and say in your answer what you assumed.";

/**
 * Who is there for a worker's questions and dialogs.
 *
 * - `person` answers both on the terminal.
 * - `nobody` answers neither, and the worker is told so.
 * - `script` gets a question back, to answer with `pions send`.
 * - `worker` does too, while its Pi passes dialogs on to the person.
 */
export type Attendant = "person" | "nobody" | "script" | "worker";

type OpenBlock = NonNullable<Operation["block"]>;
type Step = "ask" | "decline" | "return" | "keep_waiting";

function stepFor({ operation: { block, request, end, state } }: Snapshot, attendant: Attendant): Step {
  if (end || state === "unknown") return "return";
  if (block?.cause !== "question" && block?.cause !== "dialog") return "keep_waiting";
  if (attendant === "person") return "ask";
  if (attendant === "worker") return block.cause === "dialog" ? "keep_waiting" : "return";
  // What a Pi session started, its own model and person answer.
  if (request.caller.sessionId !== COMMAND_SESSION) return "return";
  return block.cause === "dialog" || attendant === "nobody" ? "decline" : "return";
}

function answerQuestion(folder: OperationFolder, { report }: OpenBlock, text: string): Promise<void> {
  return requestOfOwner(folder, { type: "send", message: { id: randomUUID(), text, by: BY, answers: report } });
}

function decline(folder: OperationFolder, block: OpenBlock): Promise<void> {
  if (block.cause === "question") return answerQuestion(folder, block, NO_ANSWER);
  return requestOfOwner(folder, { type: "answer", block: block.report, where: "nobody" });
}

/** Asks until the person answers, or the block is over because of an answer elsewhere. */
async function ask(snapshot: Snapshot, block: OpenBlock, signal: AbortSignal): Promise<void> {
  const { folder } = snapshot;
  const id = shortId(folder.id);
  const worker = `Worker ${id} "${labelOf(snapshot)}"`;
  if (block.cause === "dialog" && !block.dialog) {
    return showQuestion(`${worker} shows a dialog that can be answered only with \`pions attach ${id}\`:`, block.text);
  }
  const asking = new AbortController();
  const over = AbortSignal.any([signal, asking.signal]);
  const isOver = ({ operation }: Snapshot): boolean => operation.block?.report !== block.report;
  void orLog("observe a blocked worker", observe(folder, isOver, over)).then(() => asking.abort());
  showQuestion(`${worker} asks:`, block.text);
  try {
    if (block.dialog) {
      const value = await askDialog(block.dialog, over);
      if (!over.aborted) await requestOfOwner(folder, { type: "answer", block: block.report, value, where: "caller" });
    } else {
      const text = await askForAnswer(over);
      if (!over.aborted) await answerQuestion(folder, block, text ?? NO_ANSWER);
    }
  } finally {
    asking.abort();
  }
}

/** Sees to the operations until one ends or needs the command's caller, and gives it. Undefined after an abort. */
export async function attend(
  folders: readonly OperationFolder[],
  attendant: Attendant,
  signal: AbortSignal,
): Promise<Snapshot | undefined> {
  const progress = new ProgressLine();
  /** A block stays in the log for a moment after its answer. */
  const seenTo = new Set<string>();
  const blockKey = ({ folder, operation }: Snapshot): string => `${folder.id} ${operation.block?.report}`;
  const isDue = (snapshot: Snapshot): boolean =>
    stepFor(snapshot, attendant) !== "keep_waiting" && !seenTo.has(blockKey(snapshot));
  const onProgress = ([first]: readonly Snapshot[]): void => first && progress.show(first);

  while (!signal.aborted) {
    const snapshots = await wait(folders, { isEnough: isDue, onProgress, signal }).finally(() => progress.clear());
    const due = snapshots.find(isDue);
    if (!due) continue;
    const step = stepFor(due, attendant);
    const { block } = due.operation;
    if (step === "return" || !block) return due;
    seenTo.add(blockKey(due));
    if (step === "ask") await ask(due, block, signal);
    else await decline(due.folder, block);
  }
  return undefined;
}
