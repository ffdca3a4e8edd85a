import type { EventEmitter } from "node:events";
import { type IPty, spawn } from "node-pty";
import type { Environment } from "../../base/environment.ts";
import { SIGNALLED_STATUS } from "../../base/signals.ts";
import type { Command } from "../../process/limit-mark.ts";
import { DEFAULT_SIZE, Screen } from "./screen.ts";

export const TERMINAL = { TERM: "xterm-256color", COLORTERM: "truecolor" };
/** Pi ends each query about its terminal with this one, and waits 100 ms for a terminal that stays silent. */
const ATTRIBUTES_QUERY = "\x1b[c";
const ATTRIBUTES_REPLY = "\x1b[?62;22c";

const CLEAR = "\x1b[H\x1b[2J";
const MAX_UNSENT_BYTES = 4 * 2 ** 20;

interface Viewer {
  write(output: string): void;
  unsentBytes(): number;
}

/** A program on a terminal of its own, and what it has drawn there. */
export class Pty {
  readonly screen = new Screen();
  /** Gives the exit status as a shell would. */
  readonly exited: Promise<number>;
  readonly #pty: IPty;
  #isClosed = false;
  #hasExited = false;

  constructor([program, ...args]: Command, cwd: string, env: Environment) {
    this.#pty = spawn(program, args, { ...DEFAULT_SIZE, name: TERMINAL.TERM, cwd, env });
    // node-pty would still resize a closed terminal's descriptor, whose number the next worker's terminal may get.
    (this.#pty as IPty & EventEmitter).on("close", () => {
      this.#isClosed = true;
    });
    this.#pty.onData((output) => {
      this.screen.write(output);
      const queries = output.split(ATTRIBUTES_QUERY).length - 1;
      if (queries > 0) this.type(ATTRIBUTES_REPLY.repeat(queries));
    });
    this.exited = new Promise((resolve) => {
      this.#pty.onExit(({ exitCode, signal }) => {
        this.#hasExited = true;
        resolve(signal ? SIGNALLED_STATUS + signal : exitCode);
      });
    });
  }

  get pid(): number {
    return this.#pty.pid;
  }

  get hasExited(): boolean {
    return this.#hasExited;
  }

  /** Writes what is on the screen, and then all later output. Gives the function that ends this. */
  showTo(viewer: Viewer): () => void {
    /** While a snapshot is being taken, what comes after it. Pi draws only what changes, so none may be lost. */
    let held: string[] | undefined;
    let isBehind = false;
    const redraw = async (): Promise<void> => {
      held = [];
      const snapshot = await this.screen.snapshot();
      viewer.write(CLEAR + snapshot + held.join(""));
      held = undefined;
    };
    const listening = this.#pty.onData((output) => {
      if (held) return void held.push(output);
      // A viewer that has stopped reading misses output, and gets a new screen once it has caught up.
      const wasBehind = isBehind;
      isBehind = viewer.unsentBytes() > (wasBehind ? 0 : MAX_UNSENT_BYTES);
      if (isBehind) return;
      if (wasBehind) void redraw();
      else viewer.write(output);
    });
    void redraw();
    return () => listening.dispose();
  }

  type(keys: string | Buffer): void {
    this.#pty.write(keys);
  }

  resize(columns: number, rows: number): void {
    if (this.#isClosed) return;
    this.screen.resize(columns, rows);
    this.#pty.resize(columns, rows);
  }

  signal(name: NodeJS.Signals): void {
    if (!this.#hasExited) this.#pty.kill(name);
  }
}
