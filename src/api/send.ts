import { randomUUID } from "node:crypto";
import { matches } from "../base/digest.ts";
import { readIfPresent } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import { observe, snapshotOf, untilEnded } from "../client/observe.ts";
import { requestOfOwner } from "../client/requests.ts";
import { extensionsFor, givableTools } from "../config/caller.ts";
import { hasLimitsWithin } from "../config/narrow.ts";
import { modelLabel } from "../operation/configuration.ts";
import type { Outgoing } from "../operation/events.ts";
import { MAX_TASK_BYTES } from "../operation/limits.ts";
import type { OperationFolder } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";
import { latestInThread } from "../store/threads.ts";
import { checkNotAbove } from "./find.ts";
import { followUp, type Task } from "./start.ts";
import type { Work } from "./work.ts";

const DELIVERY_WAIT_MS = 5000;

export interface NewMessage {
  readonly text: string;
  /** Who the log says sent it. */
  readonly by: string;
  readonly callId: string;
  /** For a follow-up. A running worker keeps its model. */
  readonly model?: string;
  readonly isFromPerson?: boolean;
  readonly interrupts?: boolean;
  /** Whether the sender had seen the question that this report of an operation asked. */
  hasSeen(operationId: string, report: number): boolean;
}

export interface Sent {
  readonly folder: OperationFolder;
  readonly as: "taken" | "waiting" | "follow_up";
  /** The worker is asking a question that the sender had not seen, so the message did not answer it. */
  readonly missedQuestion?: boolean;
}

/** Gets a message to a thread: to the worker that it has now, or else to a new one as a follow-up. */
export async function send(work: Work, folder: OperationFolder, message: NewMessage): Promise<Sent> {
  // Each further round means that the thread has moved on by an operation since the last.
  for (;;) {
    const latest = latestInThread(snapshotOf(folder));
    checkNotAbove(work, latest.folder);
    // A follow-up gets only what its sender has, but a running worker keeps what it was given.
    if (work.source.own || !(latest.operation.end || message.isFromPerson)) await checkNotWider(work, latest);
    if (latest.operation.end) {
      const outcome = await followUp(
        work,
        { previous: latest, model: message.model },
        { callId: message.callId, ...followUpTask(latest, message.text) },
      );
      if (outcome.type === "started") return { folder: outcome.folder, as: "follow_up" };
    } else {
      const { block, request } = latest.operation;
      if (message.model !== undefined && message.model !== modelLabel(request.resolved.model)) {
        throw new Refusal(
          "invalid_input",
          `Operation ${request.id} is still running, and keeps its model. Leave "model" out, or wait for its end.`,
        );
      }
      const answers =
        block?.cause === "question" && message.hasSeen(latest.folder.id, block.report) ? block.report : undefined;
      const sending = { id: randomUUID(), text: message.text, by: message.by, answers, interrupts: message.interrupts };
      const outcome = await steer(latest.folder, sending);
      const { operation } = snapshotOf(latest.folder);
      const wasAnswer = operation.messages.some(({ id, answersQuestion }) => id === sending.id && answersQuestion);
      const missedQuestion = operation.block?.cause === "question" && !wasAnswer;
      if (outcome !== "missed") return { folder: latest.folder, as: outcome, missedQuestion };
    }
  }
}

/** What an operation's worker may do and this caller may not, if anything. */
async function findWiderRight({ source }: Work, { operation: { request } }: Stored): Promise<string | undefined> {
  const { offeredTools, extensions, namedExtensions, limits } = request.resolved;
  const caller = await source.describe();
  const givable = givableTools(caller);
  const tools = offeredTools.filter((name) => !givable.includes(name));
  if (tools.length > 0) return `has tools that you lack (${tools.slice(0, 10).join(", ")})`;
  if (caller.own && !hasLimitsWithin(limits, caller.own.config.limits)) return "has wider limits than you";
  if (request.caller.sessionId === source.sessionId) return undefined;
  const gate = extensionsFor(caller, namedExtensions).find(
    (path) => path.startsWith("/") && !extensions.includes(path),
  );
  return gate && `runs without your extension ${gate}`;
}

async function checkNotWider(work: Work, stored: Stored): Promise<void> {
  const wider = await findWiderRight(work, stored);
  if (!wider) return;
  const next = work.source.own ? "Use ask_caller." : "A person can, in the /pions panel.";
  throw new Refusal("forbidden", `Operation ${stored.folder.id} ${wider}, so you may not direct it. ${next}`);
}

/** The session knows nothing of a task that never began, so the follow-up brings it along. */
function followUpTask(
  { folder, operation: { started, request } }: Stored,
  text: string,
): Pick<Task, "task" | "requirements"> {
  if (started) return { task: text };
  const earlier = readIfPresent(folder.file("task"));
  if (!matches(earlier, request.task)) {
    throw new Refusal("corrupt", `The task of operation ${folder.id} is damaged. Delegate it again.`);
  }
  const task = `${earlier}\n\n${text}`;
  if (Buffer.byteLength(task) <= MAX_TASK_BYTES) return { task, requirements: request.requirements };
  throw new Refusal(
    "invalid_input",
    "With the task that never began, the message is larger than the limit of 4 MiB. Delegate it again.",
  );
}

/** "missed" means that the operation ended without its worker having the message. */
async function steer(folder: OperationFolder, sending: Outgoing): Promise<"taken" | "waiting" | "missed"> {
  const { id } = sending;
  const stageIn = ({ operation }: Stored) => operation.messages.find((message) => message.id === id)?.stage;
  const isTaken = (stored: Stored): boolean => (stageIn(stored) ?? "sent") !== "sent";

  await requestOfOwner(folder, { type: "send", message: sending });
  const before = snapshotOf(folder);
  const goesWithTask = stageIn(before) !== undefined && !before.operation.worker && !before.operation.toward;
  if (goesWithTask) return "waiting";
  // An answer is taken before its question is over, and a wait that came in between would be asked it again.
  const isStillAsking = ({ operation: { block, messages } }: Stored): boolean =>
    block?.report === sending.answers && messages.some((message) => message.id === id && message.answersQuestion);
  let after = await observe(
    folder,
    (stored) => isTaken(stored) && !isStillAsking(stored),
    AbortSignal.timeout(DELIVERY_WAIT_MS),
  );
  if (after.operation.state === "stopping" && !isTaken(after)) after = await untilEnded(folder);
  if (isTaken(after)) return "taken";
  return after.operation.end ? "missed" : "waiting";
}
