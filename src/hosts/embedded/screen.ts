import type { Terminal } from "@xterm/headless";

export const DEFAULT_SIZE = { cols: 120, rows: 40 };
const MAX_BACKLOG_CHARS = 256 * 1024;

async function emulate(output: string): Promise<Terminal> {
  const { default: xterm } = await import("@xterm/headless");
  const terminal = new xterm.Terminal({ ...DEFAULT_SIZE, scrollback: 200, convertEol: true, allowProposedApi: true });
  await new Promise<void>((resolve) => terminal.write(output, resolve));
  return terminal;
}

/** What a terminal shows after `output`, as plain lines. */
export async function screenText(output: string): Promise<string> {
  const terminal = await emulate(output);
  const { active } = terminal.buffer;
  const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row));
  const text = lines.map((line) => `${line?.isWrapped ? "" : "\n"}${line?.translateToString(true) ?? ""}`).join("");
  terminal.dispose();
  return text;
}

/** What a pty has drawn. Most workers are never looked at, so output is only emulated once there is a reason. */
export class Screen {
  #backlog = "";
  #emulator: Promise<Terminal> | undefined;

  write(output: string): void {
    if (this.#emulator) {
      void this.#emulator.then((terminal) => terminal.write(output));
      return;
    }
    this.#backlog += output;
    if (this.#backlog.length > MAX_BACKLOG_CHARS) void this.#start();
  }

  resize(columns: number, rows: number): void {
    void this.#start().then((terminal) => terminal.write("", () => terminal.resize(columns, rows)));
  }

  /** Output that draws the screen as it is now on a fresh terminal. */
  async snapshot(): Promise<string> {
    if (!this.#emulator) return this.#backlog;
    const [terminal, { default: addons }] = await Promise.all([this.#emulator, import("@xterm/addon-serialize")]);
    await new Promise<void>((resolve) => terminal.write("", resolve));
    const serializer = new addons.SerializeAddon();
    terminal.loadAddon(serializer);
    const output = serializer.serialize();
    serializer.dispose();
    // The serializer restores mouse tracking but not the encoding that Pi asked for with it.
    return terminal.modes.mouseTrackingMode === "none" ? output : `${output}\x1b[?1006h`;
  }

  #start(): Promise<Terminal> {
    this.#emulator ??= emulate(this.#backlog);
    this.#backlog = "";
    return this.#emulator;
  }
}
