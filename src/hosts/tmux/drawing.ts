// The launcher shows a worker on its window's terminal itself, because a Node process in each window would add half
// to the worker's memory.

import { closeSync, constants, fstatSync, openSync, statSync } from "node:fs";
import { ReadStream } from "node:tty";
import { orLog } from "../../base/diagnostics.ts";
import { probe, signal } from "../../process/identity.ts";
import { until } from "../../process/stop.ts";
import type { OperationFolder } from "../../store/layout.ts";
import type { Pty } from "../embedded/pty.ts";
import { ENTER_VIEW, LEAVE_VIEW, STEP_OUT_KEY } from "../host.ts";
import { describePane } from "./command.ts";
import { readWindow, type Window, windowOf } from "./window.ts";

const WINDOW_WAIT_MS = 15_000;
const POLL_MS = 20;
/** A tmux that has stopped reading must not keep the launcher. */
const LAST_WRITE_MS = 1000;

/** The name may have gone to another terminal since the pane closed, or mean another one inside a sandbox. */
function isOfPane(descriptor: number, { holder }: Window): boolean {
  const holders = statSync(`/proc/${holder.pid}/fd/0`, { throwIfNoEntry: false });
  return probe(holder) === "alive" && (!holders || holders.dev === fstatSync(descriptor).dev);
}

/** Unlike a `WriteStream`, this never blocks. libuv opens the terminal again for it, and closes only that. */
function openTerminal(window: Window): ReadStream {
  const descriptor = openSync(window.tty, constants.O_RDWR | constants.O_NOCTTY);
  try {
    if (!isOfPane(descriptor, window)) throw new Error(`${window.tty} is not the terminal of its window`);
    const terminal = new ReadStream(descriptor, { writable: true });
    // A window that is closed ends in an error.
    return terminal.on("error", () => terminal.destroy());
  } finally {
    closeSync(descriptor);
  }
}

/** Gives the pty the pane's size, now and whenever that changes. Gives the function that ends this. */
async function followSize(window: Window, pty: Pty): Promise<() => void> {
  let known = "";
  const fit = async (): Promise<void> => {
    if (probe(window.holder) !== "alive") return;
    const size = await describePane(window, "#{pane_width} #{pane_height}");
    const [columns, rows] = size.split(" ").map(Number);
    if (size !== known && columns && rows) pty.resize(columns, rows);
    known = size;
  };
  let fitting: Promise<unknown> = Promise.resolve();
  const fitInTurn = (): void => {
    fitting = fitting.then(() => orLog("measure a tmux window", fit()));
  };
  // Each window's shell passes the signal on, and it does not say whose it was.
  process.on("SIGWINCH", fitInTurn);
  fitInTurn();
  await fitting;
  return () => process.off("SIGWINCH", fitInTurn);
}

async function draw(folder: OperationFolder, window: Window, pty: Pty): Promise<void> {
  const terminal = openTerminal(window);
  terminal.on("data", (keys: Buffer) => {
    const workspace = STEP_OUT_KEY.test(keys.toString()) && windowOf(folder);
    if (workspace) void orLog("step out of a window", workspace.stepOut());
    else pty.type(keys);
  });
  const stopFollowing = await followSize(window, pty);
  terminal.write(ENTER_VIEW);
  pty.showTo({
    write: (output) => terminal.destroyed || terminal.write(output),
    unsentBytes: () => terminal.writableLength,
  });
  await pty.exited;
  stopFollowing();
  terminal.write(LEAVE_VIEW);
  await until(() => terminal.destroyed || terminal.writableLength === 0, LAST_WRITE_MS, 1);
  terminal.destroy();
}

/** Resolves once the worker has exited, and the window has its terminal back. */
export async function showInWindow(folder: OperationFolder, pty: Pty): Promise<void> {
  await until(() => pty.hasExited || readWindow(folder) !== undefined, WINDOW_WAIT_MS, POLL_MS);
  const window = readWindow(folder);
  if (!window) return;
  if (!pty.hasExited) await orLog("show a worker in tmux", draw(folder, window, pty));
  await pty.exited;
  // This wakes its shell, and harms no program that the shell has become.
  signal(window.holder, "SIGWINCH");
}
