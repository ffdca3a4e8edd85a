import { NO_OUTPUT } from "../pi/messages.ts";

/** A shell command that ran to its end. `output` is without the line in which Pi gives the exit code. */
export interface ShellRun {
  readonly command: string;
  readonly exitCode: number;
  readonly output: string;
}

const QUOTED = /'[^']*'|"(?:[^"\\]|\\.)*"|\\./gs;
const SEPARATOR = /&&|\|\|?|[;\n]/;
const SEARCH = /^(\w+=\S* +)*(\S*\/)?(git +grep|[efz]?grep|rg|ag|ack|pgrep)( |$)/;
const NEVER_FAILS = /^(echo|printf)( |$)/;
/** A blank line, or a count of `grep -c`. */
const NO_MATCH_LINE = /^((.*:)?0|)$/;
const PAUSE = /^sleep +\d/;

/** The simple commands of a script, with what is quoted left out. It is no parser, and need only be right for plain ones. */
function stepsOf(script: string): string[] {
  const steps = script.split(SEPARATOR).map((step) => step.trim());
  return steps.filter(Boolean);
}

/** `grep` and its like exit with 1 when nothing matches, and with 2 on an error. */
export function foundNothing({ command, exitCode, output }: ShellRun): boolean {
  const script = command.replace(QUOTED, "_");
  const steps = stepsOf(script);
  if (exitCode !== 1 || !SEARCH.test(steps.at(-1) ?? "")) return false;
  if (output.split("\n").every((line) => line === NO_OUTPUT || NO_MATCH_LINE.test(line))) return true;
  // After `&&` the search may not have run, and the output may be the complaint of an earlier step.
  return !script.includes("&&") || steps.every((step) => SEARCH.test(step) || NEVER_FAILS.test(step));
}

export function pausesOnPurpose({ command }: ShellRun): boolean {
  return stepsOf(command.replace(QUOTED, "_")).some((step) => PAUSE.test(step));
}
