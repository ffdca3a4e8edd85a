import { EventEmitter, once } from "node:events";
import xterm from "@xterm/headless";
import { spawn } from "node-pty";

/** A program on a real pty, behind a terminal emulator that answers its queries. */
export class Terminal extends EventEmitter {
  raw = "";

  constructor(program, args, { cols = 100, rows = 30, ...options }) {
    super();
    this.emulator = new xterm.Terminal({ cols, rows, allowProposedApi: true });
    this.pty = spawn(program, args, { name: "xterm-256color", cols, rows, ...options });
    this.emulator.onData((reply) => this.type(reply));
    this.pty.onData((output) => {
      this.raw += output;
      this.emulator.write(output, () => this.emit("drawn"));
    });
    this.exited = new Promise((resolve) =>
      this.pty.onExit((exit) => {
        this.hasExited = true;
        this.emulator.write("", () => resolve(exit));
      }),
    );
  }

  get screen() {
    const { active } = this.emulator.buffer;
    const rows = Array.from({ length: this.emulator.rows }, (_, row) => active.getLine(active.baseY + row));
    return rows.map((line) => line.translateToString(true).trimEnd()).join("\n");
  }

  async shows(expected) {
    const isShown = () => (typeof expected === "string" ? this.screen.includes(expected) : expected.test(this.screen));
    const signal = AbortSignal.timeout(20_000);
    while (!isShown()) {
      await once(this, "drawn", { signal }).catch(() => {
        throw new Error(`The screen never showed ${expected}:\n${this.screen}`);
      });
    }
    return this.screen;
  }

  type(keys) {
    if (!this.hasExited) this.pty.write(keys);
  }

  /** Pastes a line, so that no completion menu takes the Enter, and submits it. */
  enter(line) {
    this.type(`\x1b[200~${line}\x1b[201~\r`);
  }

  resize(cols, rows) {
    this.emulator.resize(cols, rows);
    this.pty.resize(cols, rows);
  }
}
