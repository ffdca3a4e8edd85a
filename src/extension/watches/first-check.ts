import type { ExtensionAPI, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { shellWord } from "../../base/figures.ts";
import { parseJson } from "../../base/json.ts";
import { oneLine, plain } from "../../base/plain.ts";
import { Refusal } from "../../base/refusal.ts";
import { runThroughBash } from "../../pi/bash.ts";
import { bashReplacer, callerTools } from "../../pi/tools.ts";
import { type CheckResult, exitFailure, failure, parseOutput } from "./check.ts";
import type { Watch } from "./state.ts";

async function needAgreement(ctx: ExtensionToolContext, why: string, command: string): Promise<void> {
  const question = plain(`${why}, and a watch's polls run outside it:\n\n${command}`);
  if (await ctx.ui.confirm("Run this watch unconfined?", question, { signal: ctx.signal })) return;
  throw new Refusal("forbidden", `${why}, and the user did not agree to run the watch outside it.`);
}

/** The tool joins standard error to the output, so the result is the whole, or else the last line that is an object. */
function resultIn(output: string): string {
  const candidates = [output, ...output.split("\n").reverse()];
  return candidates.find((text) => text.trimStart().startsWith("{") && parseJson(text) !== undefined) ?? output;
}

/**
 * For a watch that a model starts or resumes: runs a check through the model's own `bash` tool, so that its gates
 * decide (invariant 15). Refuses if they do. The command comes first in the line, where gates look for it.
 */
export async function checkThroughGates(
  pi: ExtensionAPI,
  ctx: ExtensionToolContext,
  { id, spec, cursor }: Pick<Watch, "id" | "spec" | "cursor">,
): Promise<CheckResult> {
  if (!callerTools(pi, false).some(({ name, isAvailable }) => name === "bash" && isAvailable)) {
    throw new Refusal(
      "forbidden",
      "A watch runs a command, and you have no unrestricted bash tool now. The user can start it with /pions watch.",
    );
  }
  const words = [spec.command, ...spec.args].map(shellWord).join(" ");
  const command = spec.cwd === undefined || spec.cwd === ctx.cwd ? words : `cd ${shellWord(spec.cwd)} && ${words}`;
  const replacer = bashReplacer(pi);
  if (replacer) await needAgreement(ctx, `The extension ${replacer} has replaced bash`, command);

  const input = JSON.stringify({ monitorId: id, cursor });
  const outcome = await runThroughBash(pi, ctx, `${command} <<'INPUT'\n${input}\nINPUT`, {
    timeout: spec.timeoutSeconds,
  });
  if (outcome.type === "refused") {
    throw new Refusal("forbidden", `The watch's command was refused: ${oneLine(outcome.reason, 500)}`);
  }
  if (outcome.isRewritten && !replacer) await needAgreement(ctx, "An extension wraps every shell command", command);
  if (outcome.type === "timed_out") return failure(`It took longer than ${spec.timeoutSeconds} s.`);
  if (outcome.exitCode !== 0) return exitFailure(`status ${outcome.exitCode}`, outcome.output);
  return parseOutput(resultIn(outcome.output));
}
