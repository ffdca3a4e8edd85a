import type { Sent } from "../api/send.ts";
import { count } from "../base/figures.ts";
import { shortId } from "../base/ids.ts";
import { oneLine, quote } from "../base/plain.ts";
import type { NamedProcess, StopEvidence, Verdict } from "../operation/evidence.ts";
import type { Operation } from "../operation/state.ts";
import type { Stored } from "../store/read.ts";
import { changeLines, staleLines } from "./changes.ts";
import { factsLine } from "./facts.ts";
import { some } from "./some.ts";

export function verdictLine({ requirement, status, evidence }: Verdict, maxChars: number): string {
  return `${status.replace("_", " ")}: ${oneLine(requirement, maxChars)}${evidence ? ` (${oneLine(evidence, maxChars)})` : ""}`;
}

function processLines({ stopped = [], descendantsStopped, spared = [], leftRunning }: StopEvidence): string[] {
  const list = (title: string, processes: readonly NamedProcess[], more = 0): string[] =>
    processes.length === 0
      ? []
      : [
          title,
          quote(
            some(
              processes.map(({ pid, name }) => `${name} (${pid})`),
              more,
            ),
          ),
        ];
  return [
    ...list("Stopped with it:", stopped, descendantsStopped - stopped.length),
    ...list("Spared, since others may be using them:", spared),
    ...list("Left running:", leftRunning),
  ];
}

function personNote({ interventions }: Operation): string | undefined {
  if (interventions.length === 0) return undefined;
  const deeds = [
    interventions.includes("typed") && "spoke to it",
    interventions.includes("answered") && "answered its question",
    interventions.includes("done") && "handed this answer back",
  ].filter(Boolean);
  return `A person stepped in${deeds.length > 0 ? `: they ${deeds.join(", and ")}` : ""}.`;
}

/** What an operation has come to, for its caller. Every word that is not Pions' own is quoted or on one line. */
export function outcomeText(stored: Stored): string {
  const { request, state, end, block, acceptance, messages } = stored.operation;
  const name = request.name === undefined ? "" : ` ${JSON.stringify(oneLine(request.name, 60))}`;
  const subject = `Operation ${request.id}${name}`;
  if (block?.cause === "question")
    return `${subject} is blocked on a question. Answer it with pions_send.\n${quote(block.text)}`;
  if (block?.cause === "dialog")
    return `${subject} is blocked on a dialog that only a person can answer, in /pions or with \`pions attach ${shortId(request.id)}\`.\n${quote(block.text)}`;
  if (block?.cause === "held")
    return `${subject} is blocked: a person is talking to it. It goes on when they are done.`;
  if (block) return `${subject} is blocked: a person paused it. They or pions_send can continue it.`;
  if (!end) return `${subject} is ${state}.`;

  const lines = [
    end.cause
      ? `${subject} ended as ${state} (${end.cause.reason}):\n${quote(end.cause.message)}`
      : `${subject} completed.`,
  ];
  const isCutShort = acceptance?.partial && acceptance.partial.reason !== "check_failed";
  if (isCutShort) lines.push("Its result is PARTIAL.");
  if (stored.operation.started) lines.push(factsLine(stored.operation));
  lines.push(...changeLines(stored), ...(acceptance ? staleLines(stored) : []));
  if (acceptance?.verdicts.length)
    lines.push(
      "Requirements, by the worker's own claim:",
      quote(acceptance.verdicts.map((verdict) => verdictLine(verdict, 120)).join("\n")),
    );
  for (const { operationId, paths } of end.overlaps ?? []) {
    lines.push(`Operation ${shortId(operationId)} ran at the same time, and also wrote:`, quote(some(paths)));
  }
  lines.push(...processLines(end.stop));
  const { withheldTools } = request.resolved;
  if (withheldTools.length > 0)
    lines.push(`It was not given these tools, which its caller lacks: ${some(withheldTools)}.`);
  if (state === "cancelled" && process.platform !== "linux") {
    lines.push("On this system, a daemon that it started cannot always be traced, and may still be running.");
  }
  const stepIn = personNote(stored.operation);
  if (stepIn) lines.push(stepIn);
  const missed = messages.filter(({ stage }) => stage !== "delivered").length;
  if (missed > 0) lines.push(`It ended before it got ${count(missed, "message")}.`);

  return lines.join("\n");
}

const SENT_NOTES: Record<Sent["as"], string> = {
  taken: "Its worker has the message.",
  waiting: "The message is on record, and its worker gets it as soon as it can.",
  follow_up: "It is a follow-up with an id of its own, in the same worker session.",
};

export function sentNote({ as, missedQuestion }: Sent): string {
  return missedQuestion ? "Your message did not answer this question. The worker gets it afterwards." : SENT_NOTES[as];
}

export function closedText({ folder, operation }: Stored): string {
  const rest =
    operation.workspace === "open"
      ? " Its workspace is still open: a person is using it, or its host did not answer."
      : "";
  return `The thread of operation ${folder.id} is closed.${rest}`;
}

export function acceptanceLines({ operation: { acceptance } }: Stored): string[] {
  if (!acceptance) return [];
  return [
    `Result: ${acceptance.byteLength} bytes, sha256 ${acceptance.sha256}, acceptance ${acceptance.acceptanceId}.`,
  ];
}
