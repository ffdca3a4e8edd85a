import type {
  AgentToolResult,
  AgentToolUpdateCallback,
  ExtensionAPI,
  ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import { orLog } from "../../src/base/diagnostics.ts";
import { digestOf } from "../../src/base/digest.ts";
import { findCheckout } from "../../src/git/locate.ts";
import type { ResolvedConfig } from "../../src/operation/configuration.ts";

import { causeOf } from "../../src/operation/events.ts";
import { MAX_ATTEMPTS } from "../../src/operation/limits.ts";
import { type BashOutcome, runThroughBash } from "../../src/pi/bash.ts";
import { toolText } from "../../src/pi/messages.ts";
import { bashReplacer } from "../../src/pi/tools.ts";
import { endOfOutput } from "../../src/process/shell.ts";
import type { Assignment } from "../assignment.ts";

/** A tool result after which Pi does not ask the model again. */
export function endRun({ proof }: Assignment, text: string, isError = false): AgentToolResult<undefined> {
  proof.hasEndedRun = true;
  return { ...toolText(text, isError), terminate: true };
}

/** In a worktree it is the tree that would be recorded, so that a landing can tell whether it is what was checked. */
async function nameTree({ cwd: folder, worktreeStart }: ResolvedConfig): Promise<string | undefined> {
  const cwd = findCheckout(folder);
  if (!cwd) return undefined;
  const { treeIdOf, writeWork } = await import("../../src/git/index.ts");
  return worktreeStart ? (await writeWork({ cwd }, worktreeStart.measuredFrom)).tree : treeIdOf({ cwd });
}

function describe(outcome: BashOutcome): string {
  if (outcome.type === "exited") return `exited with status ${outcome.exitCode}`;
  return outcome.type === "timed_out" ? "timed out" : "was refused";
}

/** Runs the check through the worker's own `bash`, and gives the result for the tool that it is called in. */
export async function runCheck(
  pi: ExtensionAPI,
  ctx: ExtensionToolContext,
  assignment: Assignment,
  command: string,
  onUpdate: AgentToolUpdateCallback | undefined,
): Promise<AgentToolResult<undefined>> {
  const { proof, config, answer } = assignment;
  const tree = await orLog("name the tree that a check runs on", nameTree(config));
  proof.isChecking = true;
  const outcome = await runThroughBash(pi, ctx, command, { onUpdate }).finally(() => {
    proof.isChecking = false;
  });
  // A run that a person or a cancel stopped says nothing of the work.
  if (ctx.signal?.aborted) return toolText("The check was interrupted. It runs again when you have answered.", true);

  const output = outcome.type === "refused" ? outcome.reason : outcome.output;
  const exitCode = outcome.type === "exited" ? outcome.exitCode : undefined;
  const isConfined = outcome.type === "refused" || outcome.isRewritten || bashReplacer(pi) !== undefined || undefined;
  assignment.note({ type: "checked", exitCode, output: digestOf(Buffer.from(output)), tree, isConfined });
  proof.hasPassed = exitCode === 0;
  if (proof.hasPassed) return endRun(assignment, `$ ${command}\nThe check passed.`);

  proof.failedChecks++;
  const report = `The check ${describe(outcome)} (run ${proof.failedChecks} of ${MAX_ATTEMPTS}):\n$ ${assignment.mask(command)}\n${endOfOutput(assignment.mask(output))}`;
  if (outcome.type === "refused" || proof.failedChecks >= MAX_ATTEMPTS) {
    proof.failure = causeOf("check_failed", report.trimEnd());
    return endRun(assignment, report, true);
  }
  answer.sendBack();
  return toolText(
    `${report}\n\nFix the cause, and then say what you did. Your answer so far is kept, and the check runs again.`,
    true,
  );
}
