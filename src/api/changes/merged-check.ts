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
  replaceDependencies,
  switchFiles,
} from "../../git/index.ts";
import { listsPackages } from "../../git/paths.ts";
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

function endedOn(tree: string | undefined, { operation }: Stored): boolean {
  return operation.end?.work?.tree === tree;
}

function hasPassedOn(tree: string | undefined, { operation }: Stored): boolean {
  return operation.checks.slice(-1).some((run) => hasPassed(run) && run.tree === tree);
}

/**
 * A check that failed on exactly the work that would land, if one did. `stack` is the operation that lands, and then
 * the sources whose work lands with it. Each one's check counts, so that a later operation cannot replace it.
 */
export function failedCheck(stack: readonly Stored[]): string | undefined {
  const tree = stack[0]?.operation.end?.work?.tree;
  const hasFailed = ({ operation: { end, checks } }: Stored): boolean =>
    end?.cause?.reason === "check_failed" || checks.slice(-1).some((run) => !hasPassed(run));
  return stack.find((stored) => endedOn(tree, stored) && hasFailed(stored))?.operation.request.check;
}

/** The checks that must run first: all but those that have passed on the very files that the landing would give. */
export function dueChecks(stack: readonly Stored[], hasMoved: boolean): string[] {
  const tree = stack[0]?.operation.end?.work?.tree;
  const checksOf = (some: readonly Stored[]): string[] =>
    some.flatMap(({ operation }) => operation.request.check ?? []);
  const proven = hasMoved ? [] : checksOf(stack.filter((stored) => hasPassedOn(tree, stored)));
  return [...new Set(checksOf(stack))].filter((command) => !proven.includes(command));
}

/** Stops at the first command that fails, and gives the last one that ran. */
export async function checkMerged(
  stored: Stored,
  checkout: Place,
  { plan, head, commands }: { plan: Plan; head: string; commands: readonly string[] },
  runner: CommandRunner,
): Promise<{ command: string; run: CheckRun; output: string }> {
  const { store } = stored.folder;
  const { setup, cwd } = stored.operation.request.resolved;
  const stack = [stored, ...unlandedSources(stored)];
  const runsOf = (command: string) =>
    stack.flatMap(({ operation }) => (operation.request.check === command ? operation.checks : []));
  const ranUnconfined = (command: string): boolean =>
    runsOf(command).length > 0 && runsOf(command).every(({ isConfined }) => !isConfined);
  await runner.allow([setup ?? [], commands].flat(), !commands.every(ranUnconfined));
  const { path: worktree } = recordedOf(stored).isolation;
  const hasOwnPackages = existsSync(worktree) && plan.files.some(({ path }) => listsPackages(path));

  // The checkout's claim keeps this path to one landing, so what is there was left by one that died.
  const path = join(store.worktrees, SCRATCH_PREFIX + CheckoutFolder.of(store, checkout.cwd).name);
  const remove = () => removeWorktree({ cwd: checkout.cwd }, { path });
  makeFolder(store.worktrees);
  if (existsSync(path)) await remove();
  try {
    await createWorktree(checkout, { path, head, tree: plan.before });
    // A setup must run nothing that a worker wrote, and the packages that a worker installed are such.
    await copyIgnored(hasOwnPackages && !setup ? { ...checkout, cwd: worktree } : checkout, path);
    let last = { command: setup ?? "", ...(setup ? await runner.run(setup, path) : { exitCode: 0, output: "" }) };
    await switchFiles({ ...checkout, cwd: path }, plan.before, plan.after);
    if (hasOwnPackages && setup) await replaceDependencies({ ...checkout, cwd: worktree }, path);
    for (const command of commands) {
      if (last.exitCode === 0) last = { command, ...(await runner.run(command, join(path, relative(worktree, cwd)))) };
    }
    checkout.signal?.throwIfAborted();
    const run = { exitCode: last.exitCode, output: digestOf(Buffer.from(last.output)), tree: plan.after };
    return { command: last.command, run, output: endOfOutput(maskOf(secretsInEnvironment(process.env))(last.output)) };
  } finally {
    await orLog("remove a check's worktree", remove());
    void orLog("delete a worktree's files", emptyTrash(store.worktrees));
  }
}
