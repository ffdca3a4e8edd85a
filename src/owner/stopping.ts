import { existsSync, rmSync } from "node:fs";
import { isUnexplained, readLastOutput } from "../hosts/last-output.ts";
import {
  readExitStatus,
  readPlacement,
  readProcesses,
  readStartingExtension,
  settlePlacement,
} from "../hosts/launch-files.ts";
import type { Stopped } from "../operation/conclude.ts";
import type { Workspace } from "../operation/events.ts";
import { addUsage, type Placement, type StopEvidence, type Usage } from "../operation/evidence.ts";
import { findDescendants } from "../process/descendants.ts";
import { probe, signal } from "../process/identity.ts";
import { type Rung, stopDescendants, stopProcess, until, untilGone } from "../process/stop.ts";
import { processTable } from "../process/table.ts";
import { socketPath } from "../protocol/socket-path.ts";
import type { Claim } from "../store/claims.ts";
import type { Folder } from "../store/layout.ts";
import { readOperation, type Stored } from "../store/read.ts";
import { childrenOf, indexSummaries, summarize } from "../store/summaries.ts";

import { cancelOperation } from "./client.ts";
import { changesIn, removeIfUntouched } from "./worktree.ts";

const LAUNCHER_WAIT_MS = 5000;

interface StopOptions {
  readonly placement: Placement | undefined;
  readonly first: Rung;
  /** For a worker that completes: what its commands started from this time on is left running. */
  readonly sparesSinceMs?: number;
}

/** Stops what the worker's extensions started, since most of them get no `session_shutdown` to do it in. */
async function stopServices(folder: Folder, taskBeganAtMs: number): ReturnType<typeof stopDescendants> {
  const findAll = () => findDescendants(folder.id, readProcesses(folder, "offspring"));
  const all = findAll();
  const early = all.filter(({ startTime }) => processTable.startedByMs(startTime) <= taskBeganAtMs);
  const services = [...early, ...readProcesses(folder, "services")];
  if (services.length === 0) return { stopped: 0, survivors: all };
  const { stopped } = await stopDescendants(undefined, services);
  return { stopped, survivors: findAll() };
}

export async function stopWorker(folder: Folder, options: StopOptions): Promise<StopEvidence> {
  const placement = options.placement ?? settlePlacement(folder);
  const nothing = { descendantsStopped: 0, leftRunning: [], unconfirmedChildren: [] };
  if (!placement) return { worker: "never_launched", exitStatus: readExitStatus(folder), ...nothing };

  const { worker, launcher } = placement;
  // Ancestry is lost with the worker, so look before it goes.
  const { sparesSinceMs } = options;
  const known =
    sparesSinceMs === undefined ? findDescendants(folder.id, [worker, ...readProcesses(folder, "offspring")]) : [];
  const lastSignal = await stopProcess(worker, options.first);
  const liveness = probe(worker);
  if (liveness !== "gone") return { worker: liveness, lastSignal, ...nothing };

  signal(launcher, "SIGCONT");
  const { stopped, survivors } =
    sparesSinceMs === undefined
      ? await stopDescendants(folder.id, [...known, ...readProcesses(folder, "offspring")])
      : await stopServices(folder, sparesSinceMs);
  await until(() => readExitStatus(folder) !== undefined || probe(launcher) !== "alive", LAUNCHER_WAIT_MS);
  const exitStatus = readExitStatus(folder);
  return { ...nothing, worker: "gone", exitStatus, lastSignal, descendantsStopped: stopped, leftRunning: survivors };
}

/** Stops the worker and, unless it is completing, everything that it started, and gathers what shows it. */
export async function stopOperation(stored: Stored, isConnected: boolean): Promise<Stopped> {
  const { folder, operation } = stored;
  const { worktree } = operation.request.resolved;
  const completing = operation.toward?.state === "completed";
  // A Pi that is allowed to shut down clears the screen that shows where it was stuck.
  const isStuck = operation.toward?.cause?.reason === "start_timeout";
  // A worker that was identified is told to exit when it reconnects.
  const first = isStuck ? "SIGKILL" : isConnected || operation.worker ? "ask" : "SIGTERM";
  const stop = await stopWorker(folder, {
    placement: operation.worker?.placement,
    first,
    sparesSinceMs: completing
      ? Date.parse(stored.records.find(({ event }) => event.type === "started")?.at ?? "")
      : undefined,
  });
  const unconfirmedChildren = completing ? [] : await cancelChildren(stored);

  // Neither is evidence of the stop, so the end is recorded with or without them.
  const [output, changes] = await Promise.allSettled([
    isUnexplained(operation) ? awaitLastOutput(folder) : "",
    worktree && changesIn(worktree),
  ]);
  return {
    stop: { ...stop, unconfirmedChildren },
    childUsage: completing ? undefined : usageOfChildren(stored),
    lastOutput: output.status === "fulfilled" ? output.value : "",
    startingExtension: readStartingExtension(folder),
    changes: changes.status === "fulfilled" ? changes.value : undefined,
  };
}

async function awaitLastOutput(folder: Folder): Promise<string> {
  const launcher = readPlacement(folder)?.launcher;
  await until(() => !launcher || existsSync(folder.file("output")) || probe(launcher) !== "alive", LAUNCHER_WAIT_MS);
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
  const outcomes = await Promise.allSettled(ids.map((id) => cancelOperation(stored.folder.store.folder(id), by)));
  const unconfirmed = ids.filter((_, index) => {
    const outcome = outcomes[index];
    return outcome?.status !== "fulfilled" || outcome.value.operation.state === "unknown";
  });
  return [...unconfirmed, ...unreadable.map(({ operationId }) => operationId)];
}

/** Sees the workspace of an ended operation out, and removes what only a running one needs. */
export async function cleanUp(stored: Stored, claim: Claim): Promise<Workspace> {
  const { folder, operation } = stored;
  const { state, end, request } = operation;
  const placement = operation.worker?.placement ?? readPlacement(folder);
  const inHerdr = placement?.terminal.host === "herdr";
  const leaving = !inHerdr || state === "completed" || state === "cancelled" || end?.cause?.reason === "hung_up";
  const gone = await untilGone(
    placement ? [placement.launcher] : [],
    leaving && state !== "unknown" ? LAUNCHER_WAIT_MS : 0,
  );
  if (gone) rmSync(socketPath(folder, "t"), { force: true });
  for (let earlier = 1; earlier < claim.number; earlier++) rmSync(socketPath(folder, String(earlier)), { force: true });
  for (const name of ["output", "launcher-errors", "offspring", "services", "starting"] as const)
    rmSync(folder.file(name), { force: true });
  indexSummaries(folder.store, [summarize(stored)]);
  const { worktree } = request.resolved;
  if (worktree && state !== "unknown" && end?.stop.leftRunning.length === 0) {
    // A worktree that git cannot inspect or remove stays, which is the safe side.
    await Promise.allSettled([removeIfUntouched(request.caller.repository, worktree)]);
  }
  if (!inHerdr) return "none";
  return gone ? "closed" : "open";
}
