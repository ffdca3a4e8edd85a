import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import * as v from "valibot";
import { makeFolder, writePrivate } from "../base/files.ts";
import { ensureWorktree } from "../git/branch-worktree.ts";
import { HOSTS } from "../hosts/hosts.ts";
import type { Requested } from "../operation/events.ts";
import { workerArguments } from "../pi/arguments.ts";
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

/** Pi would create the file with the default mode. */
export function ensureSessionFile(path: string): void {
  makeFolder(dirname(path));
  writePrivate(path, "", "a");
}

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
  await HOSTS[config.host].open(folder, config.cwd, environment);
}
