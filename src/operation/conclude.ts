import { missingProvider } from "./configuration.ts";
import type { Cause, Ended, Reason } from "./events.ts";
import { causeOf } from "./events.ts";
import { type Evidence, NO_EVIDENCE, type StopEvidence, type Usage } from "./evidence.ts";
import type { Operation } from "./state.ts";

/** What the owner found when it had finished stopping a worker. */
export interface Stopped {
  readonly stop: StopEvidence;
  readonly lastOutput: string;
  /** The inherited extension that the worker's start was in. */
  readonly startingExtension?: string;
  /** The worker's last live figures, for an operation that has none on record. */
  readonly evidence?: Evidence;
  readonly childUsage?: Usage;
  readonly findings?: Findings;
}

/** What the worker left behind. None of it bears on how the operation ends. */
export type Findings = Omit<Ended, "type" | "state" | "cause" | "stop" | "evidence">;

/** The end that the evidence proves, and no better one (invariants 5 and 6). */
export function conclude(operation: Operation, stopped: Stopped): Ended {
  const { stop, lastOutput, evidence, childUsage, findings } = stopped;
  const unrecorded = operation.evidence === NO_EVIDENCE ? evidence : undefined;
  const end = (state: Ended["state"], cause?: Cause): Ended => ({
    type: "ended",
    state,
    cause,
    stop,
    evidence: childUsage ? { ...(unrecorded ?? operation.evidence), childUsage } : unrecorded,
    ...findings,
  });
  const withOutput = (reason: Reason, what: string): Cause => {
    const message = what + blameExtension(operation, stopped);
    return { reason, message: lastOutput ? `${message}\nIts last output:\n${lastOutput}` : message };
  };
  const unconfirmed = (what: string): Ended =>
    end("unknown", causeOf("stop_unconfirmed", `${what} may still be running. Run \`pions doctor\`.`));
  const { toward } = operation;

  if (stop.worker === "alive" || stop.worker === "unsure") return unconfirmed("The worker");
  if (toward?.state === "completed") return end("completed");
  const left = [
    ...stop.leftRunning.map(({ pid }) => `process ${pid}`),
    ...stop.unconfirmedChildren.map((id) => `operation ${id}`),
  ];
  if (left.length > 0) return unconfirmed(`The worker has stopped, but its ${left.join(", ")}`);
  if (toward?.cause?.reason === "start_timeout")
    return end("failed", withOutput("start_timeout", toward.cause.message));
  if (toward) return end(toward.state, toward.cause);
  if (stop.exitStatus === undefined) {
    const message = "The worker is gone and left no exit status. Check its work before you ask for it again.";
    return end("unknown", causeOf("worker_vanished", message));
  }
  return end(
    "failed",
    withOutput("worker_exited", `The worker exited with status ${stop.exitStatus} before it answered.`),
  );
}

function blameExtension({ request, worker }: Operation, { startingExtension, lastOutput }: Stopped): string {
  const { extensions, model, providerFromExtension } = request.resolved;
  const inError = (path: string): boolean => lastOutput.includes(`"${path}"`) || lastOutput.includes(`${path}:`);
  const blamed = startingExtension ?? extensions.find(inError);
  if (blamed) {
    return ` It was in the extension ${blamed}. To run workers without that, add it to "skipExtensions" in your own pions.json and run /reload.`;
  }
  return providerFromExtension && !worker ? ` Perhaps: ${missingProvider(model.provider)}` : "";
}
