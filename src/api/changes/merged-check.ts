// Two changes that pass alone may fail together, so a check runs again on the merged files, outside the checkout.

import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { orLog } from "../../base/diagnostics.ts";
import { digestOf } from "../../base/digest.ts";
import { makeFolder } from "../../base/files.ts";
import { maskOf, secretsInEnvironment } from "../../base/secrets.ts";
import {
  copyIgnored,
  createWorktree,
  emptyTrash,
  type Place,
  type Plan,
  removeWorktree,
  switchFiles,
} from "../../git/index.ts";
import { type CheckRun, hasPassed } from "../../operation/changes.ts";
import { type CommandRun, endOfOutput } from "../../process/shell.ts";
import { CheckoutFolder } from "../../store/layout.ts";
import type { Stored } from "../../store/read.ts";
import { unlandedSources } from "../../store/worked.ts";
import { recordedOf } from "./recorded.ts";

export const SCRATCH_PREFIX = "check-";

/** Runs commands as its lander may (invariant 15). Both throw a `Refusal` to stop the landing. */
export interface CommandRunner {
  /** `wasConfined` means that the worker ran the check in a sandbox, or as a gate had rewritten it. */
  allow(commands: readonly string[], wasConfined: boolean): Promise<void>;
  run(command: string, cwd: string): Promise<CommandRun>;
}

/** `stack` is the operation that lands, and then the sources whose work lands with it. The nearest check counts. */
function nearestChecked(stack: readonly Stored[]): Stored | undefined {
  return stack.find(({ operation }) => operation.request.check !== undefined);
}

/** The check that failed on exactly the work that would land, if one did. */
export function failedCheck(stack: readonly Stored[]): string | undefined {
  const checked = nearestChecked(stack)?.operation;
  const last = checked?.checks.at(-1);
  const hasFailed = checked?.end?.cause?.reason === "check_failed" || (last !== undefined && !hasPassed(last));
  return hasFailed && checked?.end?.work?.tree === stack[0]?.operation.end?.work?.tree
    ? checked?.request.check
    : undefined;
}

/** The check that must run first, unless it has passed on the very files that the landing would give. */
export function dueCheck(stack: readonly Stored[], hasMoved: boolean): string | undefined {
  const checked = nearestChecked(stack)?.operation;
  const isSameWork = checked?.end?.work?.tree === stack[0]?.operation.end?.work?.tree;
  const isProven = checked?.state === "completed" && isSameWork && !hasMoved;
  return isProven ? undefined : checked?.request.check;
}

export async function checkMerged(
  stored: Stored,
  checkout: Place,
  { plan, head, command }: { plan: Plan; head: string; command: string },
  runner: CommandRunner,
): Promise<{ run: CheckRun; output: string }> {
  const { store } = stored.folder;
  const { setup, cwd } = stored.operation.request.resolved;
  const runs = [stored, ...unlandedSources(stored)].flatMap(({ operation }) => operation.checks);
  await runner.allow([setup ?? [], command].flat(), runs.length === 0 || runs.some(({ isConfined }) => isConfined));

  // The checkout's claim keeps this path to one landing, so what is there was left by one that died.
  const path = join(store.worktrees, SCRATCH_PREFIX + CheckoutFolder.of(store, checkout.cwd).name);
  const remove = () => removeWorktree({ cwd: checkout.cwd }, { path });
  makeFolder(store.worktrees);
  if (existsSync(path)) await remove();
  try {
    await createWorktree(checkout, { path, head, tree: plan.before });
    await copyIgnored(checkout, path);
    let result = setup ? await runner.run(setup, path) : undefined;
    if (!result || result.exitCode === 0) {
      await switchFiles({ ...checkout, cwd: path }, plan.before, plan.after);
      result = await runner.run(command, join(path, relative(recordedOf(stored).isolation.path, cwd)));
    }
    checkout.signal?.throwIfAborted();
    const run = { exitCode: result.exitCode, output: digestOf(Buffer.from(result.output)), tree: plan.after };
    return { run, output: endOfOutput(maskOf(secretsInEnvironment(process.env))(result.output)) };
  } finally {
    await orLog("remove a check's worktree", remove());
    void orLog("delete a worktree's files", emptyTrash(store.worktrees));
  }
}
