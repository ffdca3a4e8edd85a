import { closeSync, openSync } from "node:fs";
import { createInterface } from "node:readline";
import { isatty, ReadStream } from "node:tty";
import { plain, quote } from "../base/plain.ts";
import type { Dialog, DialogAnswer } from "../operation/events.ts";

/** Not standard input, which may have carried the task, and which one Ctrl+D would close for good. */
const TERMINAL = "/dev/tty";

/** Whether a person can see a question and answer it. With `hasUsedInput`, standard input says nothing about that. */
export function hasPerson(hasUsedInput: boolean): boolean {
  if (!isatty(2) || !(hasUsedInput || isatty(0))) return false;
  try {
    closeSync(openSync(TERMINAL, "r"));
    return true;
  } catch {
    // The process has no terminal of its own, as under `setsid`.
    return false;
  }
}

/** Asks until `read` makes something of a line. Undefined after Ctrl+D or an abort. */
async function askUntil<T>(
  prompt: string,
  read: (line: string) => T | undefined,
  signal: AbortSignal,
): Promise<T | undefined> {
  const input = new ReadStream(openSync(TERMINAL, "r"));
  try {
    process.stderr.write(prompt);
    // The terminal keeps its own line editing, and Ctrl+C stays a signal.
    for await (const line of createInterface({ input, terminal: false, signal })) {
      const value = read(line);
      if (value !== undefined) return value;
      process.stderr.write(prompt);
    }
    process.stderr.write("\n");
    return undefined;
  } finally {
    input.destroy();
  }
}

export function showQuestion(heading: string, text: string): void {
  process.stderr.write(`${heading}\n${quote(text)}\n`);
}

export function askForAnswer(signal: AbortSignal): Promise<string | undefined> {
  return askUntil("Answer: ", (line) => line.trim() || undefined, signal);
}

export function askDialog({ kind, options }: Dialog, signal: AbortSignal): Promise<DialogAnswer["value"]> {
  if (kind === "input") return askUntil("Answer: ", (line) => line, signal);
  if (kind === "confirm") return askUntil("Yes or no? [y/N] ", (line) => /^y(es)?$/i.test(line.trim()), signal);
  const labels = options.map((option, index) => `${index + 1}. ${plain(option).replaceAll("\n", "\n   ")}\n`);
  process.stderr.write(labels.join(""));
  const readChoice = (line: string): number | undefined => {
    const index = Number(line) - 1;
    return options[index] === undefined ? undefined : index;
  };
  return askUntil(`Choose 1 to ${options.length}, or dismiss with Ctrl+D: `, readChoice, signal);
}
