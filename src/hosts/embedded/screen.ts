import type { SerializeAddon } from "@xterm/addon-serialize";
import type { Terminal } from "@xterm/headless";

export const DEFAULT_SIZE = { cols: 120, rows: 40 };
const MAX_BACKLOG_CHARS = 256 * 1024;

async function emulate(output: string): Promise<Terminal> {
  const { default: xterm } = await import("@xterm/headless");
  const terminal = new xterm.Terminal({ ...DEFAULT_SIZE, scrollback: 200, convertEol: true, allowProposedApi: true });
  await new Promise<void>((resolve) => terminal.write(output, resolve));
  return terminal;
}

interface Emulator {
  readonly terminal: Terminal;
  readonly serializer: SerializeAddon;
}

async function startEmulator(output: string): Promise<Emulator> {
  const [terminal, { default: addons }] = await Promise.all([emulate(output), import("@xterm/addon-serialize")]);
  const serializer = new addons.SerializeAddon();
  terminal.loadAddon(serializer);
  return { terminal, serializer };
}

function serialize({ terminal, serializer }: Emulator): string {
  const output = serializer.serialize();
  // The serializer restores mouse tracking but not the encoding that Pi asked for with it.
  return terminal.modes.mouseTrackingMode === "none" ? output : `${output}\x1b[?1006h`;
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
  #emulator: Promise<Emulator> | undefined;

  write(output: string): void {
    if (this.#emulator) {
      void this.#emulator.then(({ terminal }) => terminal.write(output));
      return;
    }
    this.#backlog += output;
    if (this.#backlog.length > MAX_BACKLOG_CHARS) void this.#start();
  }

  resize(columns: number, rows: number): void {
    void this.#start().then(({ terminal }) => terminal.write("", () => terminal.resize(columns, rows)));
  }

  /** Output that draws the screen on a fresh terminal, as it is at the moment of this call. */
  async snapshot(): Promise<string> {
    if (!this.#emulator) return this.#backlog;
    const emulator = await this.#emulator;
    // The callback runs before any later output is parsed.
    return new Promise((resolve) => emulator.terminal.write("", () => resolve(serialize(emulator))));
  }

  #start(): Promise<Emulator> {
    this.#emulator ??= startEmulator(this.#backlog);
    this.#backlog = "";
    return this.#emulator;
  }
}
