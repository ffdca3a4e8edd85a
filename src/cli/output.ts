import { styleText } from "node:util";
import { plain, plainJson } from "../base/plain.ts";
import type { RefusalCode } from "../base/refusal.ts";

export const EXIT_CODES: Record<RefusalCode | "fault" | "not_completed" | "unfinished", number> = {
  fault: 1,
  corrupt: 1,
  invalid_input: 2,
  invalid_config: 2,
  not_found: 3,
  not_accepted: 4,
  forbidden: 5,
  unavailable: 6,
  not_completed: 7,
  unfinished: 8,
};

export interface Options {
  readonly json?: boolean;
}

type Style = Parameters<typeof styleText>[0];

export function paint(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

const STATE_STYLES: Readonly<Record<string, Style>> = {
  completed: "green",
  failed: "red",
  unknown: "red",
  blocked: "yellow",
  running: "cyan",
};

export function paintState(state: string, shown: string): string {
  return paint(STATE_STYLES[state] ?? "dim", shown);
}

/** Prints `data` with `--json`, and otherwise `lines`, which must be safe for a terminal already. */
export function print({ json }: Options, data: () => unknown, lines: () => readonly string[]): void {
  process.stdout.write(`${json ? plainJson(data()) : lines().join("\n")}\n`);
}

export function complain(text: string): void {
  process.stderr.write(`pions: ${plain(text)}\n`);
}

/** Who the log says did what this command does. */
export const BY = `the pions command (user ${process.getuid?.()}, pid ${process.pid})`;
