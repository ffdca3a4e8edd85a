import { count, duration } from "../base/figures.ts";
import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import { modelLabel } from "../operation/configuration.ts";
import type { OperationEvent } from "../operation/events.ts";
import type { StopEvidence } from "../operation/evidence.ts";
import type { LogRecord } from "../store/log-format.ts";

const INTERVENTIONS = {
  typed: "a person typed",
  answered: "a person answered its question with",
  done: "a person handed its answer back",
  shell: "a person ran a shell command",
  model: "the model was changed to",
  thinking: "the thinking level was changed to",
  reload: "a person reloaded the worker",
};

const ANSWERED_WHERE = { worker: "in the worker", caller: "in the caller's Pi", nobody: "with no person" };

function stopText({ worker, exitStatus, lastSignal, descendantsStopped }: StopEvidence): string {
  const fate = {
    gone: "worker gone",
    never_launched: "no worker ran",
    alive: "worker still alive",
    unsure: "cannot tell if the worker is alive",
  };
  const status = exitStatus === undefined ? worker === "gone" && "no exit status" : `exit status ${exitStatus}`;
  const descendants = descendantsStopped > 0 && `${count(descendantsStopped, "descendant")} stopped`;
  return [fate[worker], status, lastSignal && `needed ${lastSignal}`, descendants].filter(Boolean).join(", ");
}

export function detailOf(event: OperationEvent): string {
  switch (event.type) {
    case "requested":
      return `${modelLabel(event.resolved.model)}, ${event.resolved.host} host${event.queued ? ", queued" : ""}`;
    case "identified":
      return `worker pid ${event.placement.worker.pid}; start issued`;
    case "started":
      return "start received";
    case "blocked":
      return `${event.cause}: ${event.text}`;
    case "relayed":
      return event.where === "caller" ? "an answer from the caller's Pi" : "a dismissal, as the caller has no person";
    case "answered":
      return `${event.choice === undefined ? "dismissed" : JSON.stringify(event.choice)} ${ANSWERED_WHERE[event.where]}: ${event.question}`;
    case "sent":
      return `by ${event.by}: ${event.text}`;
    case "intervened":
      return `${INTERVENTIONS[event.action]} ${event.detail}`;
    case "accepted":
      return `${count(event.byteLength, "byte")}${event.partial ? ", partial" : ""}`;
    case "stopping":
      return event.cause.message;
    case "ended":
      return `${event.state}; ${stopText(event.stop)}`;
    case "cleaned":
      return event.workspace === "none" ? "no workspace" : `workspace ${event.workspace}`;
    case "adopted":
      return `new owner, pid ${event.owner.pid}`;
    case "repaired":
      return `dropped a torn record of ${count(event.torn.byteLength, "byte")}`;
    case "continued":
      return `follow-up ${shortId(event.operationId)}`;
    case "closed":
      return `by ${event.by}`;
    case "preparing":
      return `setup: ${event.command}`;
    case "strayed":
      return `changed ${event.paths.join(", ")} in ${event.checkout}`;
    case "checked":
    case "rechecked":
      return `${event.exitCode === undefined ? "no exit status" : `exit ${event.exitCode}`}${event.tree ? ` on tree ${event.tree}` : ""}`;
    case "landing":
      return `${event.action}${event.isForced ? ", forced," : ""} by ${event.by} in ${event.checkout}`;
    case "applied":
      return [event.outcome.replace("_", " "), ...event.edited].join(", ");
    case "misfit":
      return [event.reason.replace("_", " "), ...event.paths].join(", ");
    case "carried":
      return event.operationId ? `landed as part of ${shortId(event.operationId)}` : "that landing was undone";
    case "discarded":
      return `by ${event.by}`;
    case "prepared":
    case "admitted":
    case "resumed":
    case "taken":
    case "delivered":
      return "";
  }
}

/** One line a record: its time in UTC, how long after the one before, and what it says. */
export function timeline(records: readonly LogRecord[]): string[] {
  return records.map(({ at, event }, index) => {
    const before = records[index - 1];
    const gap = before ? `+${duration(Date.parse(at) - Date.parse(before.at))}` : "";
    return `${oneLine(at.slice(11, 23), 12)} ${gap.padStart(8)}  ${event.type.padEnd(10)}  ${oneLine(detailOf(event), 200)}`.trimEnd();
  });
}
