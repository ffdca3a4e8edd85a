import { existsSync, rmSync } from "node:fs";
import { orLog } from "../base/diagnostics.ts";
import { requestCancel } from "../client/requests.ts";
import { hasLetGo } from "../hosts/hosts.ts";
import type { Stopped } from "../operation/conclude.ts";
import { isolationOf } from "../operation/configuration.ts";
import type { Workspace } from "../operation/events.ts";
import {
  addUsage,
  MAX_EVIDENCE_ENTRIES,
  type ProcessIdentity,
  type StopEvidence,
  type Usage,
} from "../operation/evidence.ts";
import type { StopPlan } from "../operation/stop-policy.ts";
import { planStop } from "../operation/stop-policy.ts";
import { findDescendants, surveyDescendants } from "../process/descendants.ts";
import { probe, signal } from "../process/identity.ts";
import { stopDescendants, stopProcess, untilGone } from "../process/stop.ts";
import { processTable } from "../process/table.ts";
import type { Claim } from "../store/claims.ts";
import {
  readExitStatus,
  readLastOutput,
  readLaunchIfKnown,
  readPlacement,
  readProcesses,
  readStartingExtension,
  settlePlacement,
} from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { socketPath } from "../store/socket-path.ts";
import { childrenOf, indexSummaries, summarize } from "../store/summaries.ts";
import { clearTrouble } from "../store/trouble.ts";
import { markRead } from "../store/unread.ts";
import { gatherFindings, sealCalls } from "./findings.ts";
import { settleWorkspace } from "./workspace.ts";

const LAUNCHER_WAIT_MS = 5000;

/** Stops what the worker's extensions started, since most of them get no `session_shutdown` to do it in. */
async function stopServices(folder: OperationFolder, taskBeganAtMs: number): ReturnType<typeof stopDescendants> {
  const survey = () => surveyDescendants(folder.id, readProcesses(folder, "offspring"));
  const before = await survey();
  const early = before.own.filter(({ startTime }) => processTable.startedByMs(startTime) <= taskBeganAtMs);
  const services = [...early, ...readProcesses(folder, "services")];
  if (services.length === 0) return { stopped: [], survivors: before.own, spared: before.spared };
  const { stopped } = await stopDescendants(undefined, services);
  const { own, spared } = await survey();
  return { stopped, survivors: own, spared };
}

function taskBeganAtMs(stored: Stored | undefined): number {
  return Date.parse(stored?.records.find(({ event }) => event.type === "started")?.at ?? "");
}

/** Waits for something that the launcher writes, and wakes it in case it is suspended. */
async function awaitLauncher(launcher: ProcessIdentity, hasWritten: () => boolean): Promise<void> {
  if (hasWritten()) return;
  signal(launcher, "SIGCONT");
  await untilGone([launcher], LAUNCHER_WAIT_MS, hasWritten);
}

/** `stored` is undefined for a draft. */
async function stopWorker(folder: OperationFolder, stored: Stored | undefined, plan: StopPlan): Promise<StopEvidence> {
  const placement = stored?.operation.worker?.placement ?? settlePlacement(folder);
  const nothing = { descendantsStopped: 0, leftRunning: [], unconfirmedChildren: [] };
  if (!placement) return { worker: "never_launched", exitStatus: readExitStatus(folder), ...nothing };

  const { worker, launcher } = placement;
  // Ancestry is lost with the worker, so look before it goes.
  const known = plan.leavesWorkRunning
    ? []
    : await findDescendants(folder.id, [worker, ...readProcesses(folder, "offspring")]);
  const lastSignal = await stopProcess(worker, plan.first);
  const liveness = probe(worker);
  if (liveness !== "gone") return { worker: liveness, lastSignal, ...nothing };

  const { stopped, survivors, spared } = plan.leavesWorkRunning
    ? await stopServices(folder, taskBeganAtMs(stored))
    : await stopDescendants(folder.id, [...known, ...readProcesses(folder, "offspring")]);
  await awaitLauncher(launcher, () => readExitStatus(folder) !== undefined);
  const exitStatus = readExitStatus(folder);
  return {
    ...nothing,
    worker: "gone",
    exitStatus,
    lastSignal,
    descendantsStopped: stopped.length,
    stopped: stopped.slice(0, MAX_EVIDENCE_ENTRIES),
    spared,
    leftRunning: survivors,
  };
}

/** Stops a draft's worker, and removes the worktree that was made for it. */
export async function stopDraft(folder: OperationFolder, isConnected: boolean): Promise<void> {
  await stopWorker(folder, undefined, planStop(undefined, isConnected));
  const config = readLaunchIfKnown(folder)?.config;
  const isolation = config && isolationOf(config);
  if (isolation?.isNew)
    await orLog("remove a worktree", (await import("./worktree.ts")).dropWorktree(folder, isolation));
}

/** Stops the worker and, unless it is completing, everything that it started, and gathers what shows it. */
export async function stopOperation(stored: Stored, isConnected: boolean): Promise<Stopped> {
  const { folder, operation } = stored;
  const plan = planStop(operation, isConnected);
  const stopping = stopWorker(folder, stored, plan);
  const [stop, calls] = await Promise.all([
    stopping,
    orLog("record a worker's tool calls", sealCalls(folder, stopping)),
  ]);
  const unconfirmedChildren = plan.leavesWorkRunning ? [] : await cancelChildren(stored);
  // Neither is evidence of the stop, so the end is recorded with or without them.
  const [lastOutput, findings] = await Promise.all([
    plan.needsLastOutput ? orLog("read a worker's last output", awaitLastOutput(folder)) : "",
    gatherFindings(stored),
  ]);
  return {
    stop: { ...stop, unconfirmedChildren },
    childUsage: plan.leavesWorkRunning ? undefined : usageOfChildren(stored),
    lastOutput: lastOutput ?? "",

    startingExtension: readStartingExtension(folder),
    // A worker that may still be running may still add to its calls, which would then pass for damage.
    findings: { ...findings, calls: stop.worker === "gone" ? calls : undefined },
  };
}

async function awaitLastOutput(folder: OperationFolder): Promise<string> {
  const placement = readPlacement(folder);
  if (placement)
    await awaitLauncher(placement.launcher, () => existsSync(folder.file("output")) || hasLetGo(placement));
  return readLastOutput(folder);
}

/** A worker that is stopped short does not live to hear what its last children cost. */
function usageOfChildren(stored: Stored): Usage | undefined {
  const children = childrenOf(stored).summaries.map(
    ({ operationId }) => readOperation(stored.folder.store.folder(operationId)).operation.evidence,
  );
  return children.length > 0
    ? children.flatMap(({ usage, childUsage }) => [usage, childUsage]).reduce(addUsage)
    : undefined;
}

/** Gives the children whose stop could not be confirmed. */
async function cancelChildren(stored: Stored): Promise<string[]> {
  const { summaries, unreadable } = childrenOf(stored);
  const ids = summaries.filter(({ endedAt }) => endedAt === undefined).map(({ operationId }) => operationId);
  const by = `the end of its parent operation ${stored.folder.id}`;
  const cancel = (id: string) => orLog("cancel a child", requestCancel(stored.folder.store.folder(id), by));
  const outcomes = await Promise.all(ids.map(cancel));
  const unconfirmed = ids.filter((_, index) => (outcomes[index]?.operation.state ?? "unknown") === "unknown");
  return [...unconfirmed, ...unreadable.map(({ operationId }) => operationId)];
}

/** Sees the workspace of an ended operation out, and removes what only a running one needs. */
export async function cleanUp(stored: Stored, claim: Claim): Promise<Workspace> {
  const { folder, operation } = stored;
  const { state, request } = operation;
  const workspace = await settleWorkspace(stored);
  const placement = readPlacement(folder);
  const isLeaving = state !== "unknown" && workspace !== "open";
  const waitMs = isLeaving ? LAUNCHER_WAIT_MS : 0;
  const gone = !placement || (await untilGone([placement.launcher], waitMs, () => hasLetGo(placement)));
  if (!operation.acceptance) markRead(folder);
  clearTrouble(folder);
  if (gone) rmSync(socketPath(folder, "t"), { force: true });
  for (let earlier = 1; earlier < claim.number; earlier++) rmSync(socketPath(folder, String(earlier)), { force: true });
  for (const name of [
    "output",
    "launcher-errors",
    "offspring",
    "services",
    "starting",
    "fingerprint.json",
    "watched.json",
  ] as const)
    rmSync(folder.file(name), { force: true });
  indexSummaries(folder.store, [summarize(stored)]);
  const isolation = isolationOf(request.resolved);
  // A worktree that git cannot inspect or remove stays, which is the safe side.
  if (isolation) await orLog("remove a worktree", (await import("./worktree.ts")).dropIfUntouched(stored, isolation));
  return workspace;
}
