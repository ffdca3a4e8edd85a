import { sha256 } from "../base/digest.ts";
import type { Call } from "./loop-rule.ts";
import { foundNothing, pausesOnPurpose, type ShellRun } from "./shell-outcome.ts";

export interface FinishedCall {
  readonly tool: string;
  readonly args: Readonly<Record<string, unknown>> | undefined;
  readonly content: readonly { readonly text?: string; readonly data?: string }[];
  readonly isError: boolean;
  /** Without the time for which a dialog held it up. */
  readonly workedMs: number;
}

const WAIT_MS = 2000;
/** Some checks, such as `gh pr checks`, exit with an error for as long as the answer is "not yet". */
const FAILING_POLL_MS = 10_000;
const EXITED = /(?:^|\n)Command exited with code (\d+)$/;

/** What the loop rule needs to know of a tool call. */
export function classifyCall(finished: FinishedCall): Call {
  const { tool, args, content } = finished;
  return {
    tool,
    // A command is not new for having another timeout.
    call: sha256(tool + JSON.stringify(commandOf(finished) ?? args)),
    result: content.map((part) => sha256(part.text ?? part.data ?? "")).join(),
    outcome: outcomeOf(finished),
  };
}

function outcomeOf(finished: FinishedCall): Call["outcome"] {
  const { isError, workedMs } = finished;
  const run = isError ? shellRunOf(finished) : undefined;
  if (!isError || (run && foundNothing(run))) return workedMs >= WAIT_MS ? "waited" : "succeeded";
  return run && pausesOnPurpose(run) && workedMs >= FAILING_POLL_MS ? "waited" : "failed";
}

function commandOf({ tool, args }: FinishedCall): string | undefined {
  return tool === "bash" && typeof args?.command === "string" ? args.command : undefined;
}

function shellRunOf(finished: FinishedCall): ShellRun | undefined {
  const command = commandOf(finished);
  const text = finished.content[0]?.text ?? "";
  const exited = EXITED.exec(text);
  if (command === undefined || !exited) return undefined;
  return { command, exitCode: Number(exited[1]), output: text.slice(0, exited.index) };
}
