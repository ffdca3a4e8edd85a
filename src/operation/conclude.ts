import { missingProvider } from "./configuration.ts";
import type { Cause, Ended } from "./events.ts";
import { type Evidence, NO_EVIDENCE, type StopEvidence, type Usage, type WorktreeChanges } from "./evidence.ts";
import type { Operation } from "./state.ts";

/** What the owner found when it had finished stopping a worker. */
export interface Stopped {
  readonly stop: StopEvidence;
  readonly lastOutput: string;
  /** The worker's last live figures, for an operation that has none on record. */
  readonly evidence?: Evidence;
  readonly childUsage?: Usage;
  readonly changes?: WorktreeChanges;
}

/** The end that the evidence proves, and no better one (invariants 5 and 6). */
export function conclude(operation: Operation, { stop, lastOutput, evidence, childUsage, changes }: Stopped): Ended {
  const unrecorded = operation.evidence === NO_EVIDENCE ? evidence : undefined;
  const end = (state: Ended["state"], cause?: Cause): Ended => ({
    type: "ended",
    state,
    cause,
    stop,
    evidence: childUsage ? { ...(unrecorded ?? operation.evidence), childUsage } : unrecorded,
    changes,
  });
  const withOutput = (reason: string, message: string): Cause => ({
    reason,
    message: lastOutput ? `${message}\nIts last output:\n${lastOutput}` : message,
  });
  const unconfirmed = (what: string): Ended =>
    end("unknown", { reason: "stop_unconfirmed", message: `${what} may still be running. Run \`pions doctor\`.` });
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
    return end("unknown", { reason: "worker_vanished", message });
  }
  const { model, providerFromExtension } = operation.request.resolved;
  const hint = providerFromExtension && !operation.worker ? ` Perhaps: ${missingProvider(model.provider)}` : "";
  const message = `The worker exited with status ${stop.exitStatus} before it answered.${hint}`;
  return end("failed", withOutput("worker_exited", message));
}
