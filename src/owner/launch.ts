import { existsSync } from "node:fs";
import * as v from "valibot";
import { messageOf } from "../base/refusal.ts";
import { hostNamed } from "../hosts/hosts.ts";
import type { ResolvedConfig } from "../operation/configuration.ts";
import { isolationOf } from "../operation/configuration.ts";
import type { Requested } from "../operation/events.ts";
import { workerArguments } from "../pi/arguments.ts";
import { ensureSessionFile, moveSession } from "../pi/session-file.ts";
import { WORKER_FILES } from "../process/programs.ts";
import { Pins, writeLaunch } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";

/** The caller's Pi and environment. They live only in memory, and die with an owner that cannot hand them on. */
export const LaunchContext = v.object({
  pi: v.array(v.string()),
  environment: v.record(v.string(), v.string()),
  pins: Pins,
});
export type LaunchContext = v.InferOutput<typeof LaunchContext>;

/** The part of a request that is known before its call has been written. */
export type Plan = Pick<Requested, "thread" | "follows" | "requested" | "resolved"> & {
  readonly caller: Pick<Requested["caller"], "repository" | "sessionId">;
};

function findMissingFile({ pi }: LaunchContext): string | undefined {
  const missing = [...pi, ...WORKER_FILES].find((path) => !existsSync(path));
  return missing && `${missing} is missing, as it is during an update`;
}

export async function findLaunchObstacle(config: ResolvedConfig, context: LaunchContext): Promise<string | undefined> {
  const reachHost = () => hostNamed(config.host).describe(context.environment);
  return findMissingFile(context) ?? reachHost().then(() => undefined, messageOf);
}

export async function launchWorker(
  folder: OperationFolder,
  plan: Plan,
  context: LaunchContext,
  signal: AbortSignal,
): Promise<void> {
  const { pi, environment, pins } = context;
  const missing = findMissingFile(context);
  if (missing) throw new Error(missing);
  const config = plan.resolved;
  const sessionFile = folder.store.session(plan.thread);
  const [program = "", ...args] = [...pi, ...workerArguments(config, sessionFile)];
  // This comes first, so that whoever finds a draft's remains knows of its worktree.
  writeLaunch(folder, { program, args, config, pins });
  const isolation = isolationOf(config);
  if (isolation) await (await import("./worktree.ts")).makeWorktree(folder, isolation, config.cwd, environment, signal);
  if (config.session !== "ephemeral") ensureSessionFile(sessionFile);
  if (plan.follows) moveSession(sessionFile, config.cwd);
  await hostNamed(config.host).open(folder, config.cwd, environment);
}
