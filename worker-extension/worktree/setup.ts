import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { plain } from "../../src/base/plain.ts";
import { type Cause, causeOf } from "../../src/operation/events.ts";
import { bashReplacer } from "../../src/pi/tools.ts";
import { endOfOutput, runInShell } from "../../src/process/shell.ts";
import type { Assignment } from "../assignment.ts";

const SETUP_TIMEOUT_MS = 30 * 60_000;

/** No tool can run before the model is asked, so the command runs outside `bash` (invariant 15). */
export async function runSetup(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  { collector, mask }: Assignment,
  command: string,
  cwd: string,
): Promise<Cause | undefined> {
  const sandbox = bashReplacer(pi);
  if (sandbox && !(await ctx.ui.confirm("Run the worktree's setup outside your sandbox?", plain(command)))) {
    return causeOf(
      "setup_failed",
      `The setup would run outside ${sandbox}, which replaces bash, and no person agreed to that.`,
    );
  }
  collector.setActivity(`setup ${command}`);
  ctx.ui.notify(`Running the worktree's setup: ${plain(command)}`, "info");
  const { exitCode, output } = await runInShell(command, cwd, AbortSignal.timeout(SETUP_TIMEOUT_MS));
  if (exitCode === 0) return undefined;
  const how =
    exitCode === undefined ? `did not end in ${SETUP_TIMEOUT_MS / 60_000} minutes` : `exited with status ${exitCode}`;
  return causeOf("setup_failed", `The worktree's setup ${how}:\n$ ${mask(command)}\n${endOfOutput(mask(output))}`);
}
