// A caller's side of programs/terminal.ts. docs/adr/0004-launcher.md says why its workers share one.

import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { logFailure } from "../../base/diagnostics.ts";
import { SIGNALLED_STATUS } from "../../base/signals.ts";
import { startDetached } from "../../process/programs.ts";
import { noteLaunchFailure, readPlacement } from "../../store/launch-files.ts";
import type { OperationFolder } from "../../store/layout.ts";
import type { TerminalOrder } from "./messages.ts";

const ORDER_TIMEOUT_MS = 10_000;
const MAX_ERROR_CHARS = 16 * 1024;
const CRASHES: readonly NodeJS.Signals[] = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGABRT"];
const CRASH_ADVICE =
  " That is how node-pty crashes on a Linux with musl, such as Alpine, as it is built for glibc. Herdr does not need it.";

export class Launcher {
  readonly #child: ChildProcess;
  readonly #spawned: Promise<unknown>;
  readonly #held = new Map<string, OperationFolder>();
  /** What the launcher itself printed, such as why node-pty did not load. */
  #errors = "";

  constructor() {
    this.#child = startDetached("terminal", [], "pipe");
    this.#spawned = once(this.#child, "spawn");
    const [input, output, errors] = this.#child.stdio as unknown as (Socket | undefined)[];
    for (const pipe of [input, output, errors]) pipe?.unref();
    // An order that cannot be delivered is one that the launcher's exit reports.
    input?.on("error", () => undefined);
    if (output) createInterface({ input: output }).on("line", (id) => this.#letGo(id));
    errors?.setEncoding("utf8").on("data", (text) => {
      this.#errors = (this.#errors + text).slice(-MAX_ERROR_CHARS);
    });
    this.#child.once("close", (code, signal) => this.#noteExit(code, signal));
  }

  get takesOrders(): boolean {
    return this.#child.pid !== undefined && this.#child.stdin?.writable === true;
  }

  /** Gives the launcher's pid, once the order no longer depends on this process. */
  async launch(folder: OperationFolder, order: Omit<TerminalOrder, "folder">): Promise<number | undefined> {
    this.#held.set(folder.id, folder);
    const line = `${JSON.stringify({ ...order, folder: folder.path })}\n`;
    const { stdin } = this.#child;
    // It may have been suspended.
    this.#child.kill("SIGCONT");
    // One that does not read gets no more orders, and this one's owner sees that no worker comes.
    const giveUp = setTimeout(() => stdin?.destroy(), ORDER_TIMEOUT_MS);
    const written = new Promise((resolve) => stdin?.write(line, resolve)).then(() => clearTimeout(giveUp));
    await Promise.all([this.#spawned, written]);
    return this.#child.pid;
  }

  /** It is this side that ends the launcher, so that no order can cross its exit. */
  #letGo(id: string): void {
    this.#held.delete(id);
    if (this.#held.size === 0) this.#child.stdin?.end();
  }

  /** Tells whoever waits for a worker that was never placed. Without this note they wait until their time is up. */
  #noteExit(code: number | null, signal: NodeJS.Signals | null): void {
    const advice = signal && CRASHES.includes(signal) ? CRASH_ADVICE : "";
    const cause = signal ? `${this.#errors}The terminal's launcher was killed by ${signal}.${advice}` : this.#errors;
    const status = signal ? SIGNALLED_STATUS + constants.signals[signal] : (code ?? 1);
    for (const folder of this.#held.values()) {
      try {
        if (existsSync(folder.path) && !readPlacement(folder)) noteLaunchFailure(folder, cause, status);
      } catch (error) {
        logFailure("note a launcher's exit", error);
      }
    }
  }
}
