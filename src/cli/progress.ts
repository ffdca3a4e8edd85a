import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import type { Snapshot } from "../client/owned-here.ts";
import { figuresOf, statusAt } from "../format/record.ts";

const REDRAW_MS = 200;
const CLEAR_LINE = "\r\x1b[2K";
/** Without wrapping, the line stays one row however wide its characters are. */
const unwrapped = (line: string): string => `\x1b[?7l${line}\x1b[?7h`;

function lineOf(snapshot: Snapshot): string {
  const status = statusAt(snapshot);
  const parts = [`${shortId(status.operationId)} ${status.state}`, ...figuresOf(status), status.activity ?? []];
  return oneLine(parts.flat().join(" · "), process.stderr.columns || 80);
}

/** One line on standard error that keeps up with the work, if that is a terminal. */
export class ProgressLine {
  #latest: Snapshot | undefined;
  #timer: NodeJS.Timeout | undefined;

  show(snapshot: Snapshot): void {
    if (!process.stderr.isTTY || process.env.TERM === "dumb") return;
    this.#latest = snapshot;
    if (this.#timer) return;
    this.#timer = setInterval(() => this.#draw(), REDRAW_MS).unref();
    this.#draw();
  }

  clear(): void {
    if (this.#timer) process.stderr.write(CLEAR_LINE);
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #draw(): void {
    if (this.#latest) process.stderr.write(CLEAR_LINE + unwrapped(lineOf(this.#latest)));
  }
}
