// Starts a terminal the way a worker's is started, with a shell in place of Pi and a store of its own.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { makeFolder, writePrivate } from "../base/files.ts";
import { hasLetGo, hostNamed, workspaceOf } from "../hosts/hosts.ts";
import { signal } from "../process/identity.ts";
import { until, untilGone } from "../process/stop.ts";
import { removeFolder } from "../store/drafts.ts";
import { type Launch, readExitStatus, readLastOutput, settlePlacement, writeLaunch } from "../store/launch-files.ts";
import { type OperationFolder, RepositoryStore } from "../store/layout.ts";

const START_TIMEOUT_MS = 15_000;
const CLOSE_TIMEOUT_MS = 5000;

/** A launcher reads only the command and its folder. */
function trialLaunch(host: string): Launch {
  return {
    program: "/bin/sh",
    args: ["-c", "test -t 0 && test -t 1"],
    config: {
      host,
      cwd: "/",
      model: { provider: "", id: "" },
      providerFromExtension: false,
      thinkingLevel: "off",
      excludedTools: [],
      offeredTools: [],
      withheldTools: [],
      extensions: [],
      piFlags: [],
      extensionFlags: [],
      trusted: false,
      session: "ephemeral",
      limits: {},
      guards: {},
      diligence: false,
      maxDepth: 0,
      ancestors: [],
    },
    pins: { loadedAtMs: 0, agentFolder: "", digests: {}, code: [] },
  };
}

async function runTrial(folder: OperationFolder, host: string, environment: Environment): Promise<void> {
  writePrivate(folder.file("capability"), randomUUID());
  writeLaunch(folder, trialLaunch(host));
  await hostNamed(host).open(folder, "/", environment);
  await until(() => readExitStatus(folder) !== undefined, START_TIMEOUT_MS);
  const status = readExitStatus(folder);
  if (status === 0) return;
  const outcome =
    status === undefined ? `did not start in ${START_TIMEOUT_MS / 1000} s` : `ended with status ${status}`;
  throw new Error(`a trial terminal in the ${host} host ${outcome}. ${causeIn(readLastOutput(folder))}`.trim());
}

/** Node prints the line that threw above an error, and the stack below it. */
function causeIn(output: string): string {
  return /^\w*Error\b.*/m.exec(output)?.[0] ?? output;
}

/** A launcher and a workspace take a folder that has gone for a discarded draft, and leave. */
async function closeTrial(folder: OperationFolder): Promise<void> {
  const placement = settlePlacement(folder);
  const workspace = workspaceOf(folder);
  removeFolder(folder, undefined);
  const processes = [placement?.worker, workspace?.holder].filter((found) => found !== undefined);
  await untilGone(processes, CLOSE_TIMEOUT_MS);
  // The launcher may be holding real workers too.
  if (placement) await untilGone([placement.launcher], CLOSE_TIMEOUT_MS, () => hasLetGo(placement));
  for (const straggler of processes) signal(straggler, "SIGKILL");
  await workspace?.closeRemains();
}

/** Rejects with the cause if no program can be run on a terminal in this host. */
export async function tryTerminal(host: string, environment: Environment): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "pions-trial-"));
  const folder = RepositoryStore.of(root, root).folder(randomUUID());
  try {
    makeFolder(folder.path);
    await runTrial(folder, host, environment).finally(() => closeTrial(folder));
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
}
