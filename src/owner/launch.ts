import { mkdirSync } from "node:fs";
import * as v from "valibot";
import { ensureWorktree } from "../git/branch-worktree.ts";
import { hostNamed } from "../hosts/hosts.ts";
import type { Requested } from "../operation/events.ts";
import { workerArguments } from "../pi/arguments.ts";
import { ensureSessionFile } from "../pi/session-file.ts";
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

export async function launchWorker(
  folder: OperationFolder,
  plan: Plan,
  { pi, environment, pins }: LaunchContext,
): Promise<void> {
  const config = plan.resolved;
  const sessionFile = folder.store.session(plan.thread);
  if (config.worktree) {
    await ensureWorktree(plan.caller.repository, config.worktree, environment);
    // Git has no record of a folder that holds no tracked file.
    mkdirSync(config.cwd, { recursive: true });
  }
  if (config.session !== "ephemeral") ensureSessionFile(sessionFile);
  const [program = "", ...args] = [...pi, ...workerArguments(config, sessionFile)];
  writeLaunch(folder, { program, args, config, pins });
  await hostNamed(config.host).open(folder, config.cwd, environment);
}
