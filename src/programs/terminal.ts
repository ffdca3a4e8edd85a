// The embedded host's launcher. It holds the pty of each worker that one caller orders, and serves `pions attach`.
// It prints an operation's id when it has done with it, and exits when its input has ended and it holds none.

import { createInterface } from "node:readline";
import * as v from "valibot";
import { logFailure, orLog } from "../base/diagnostics.ts";
import { unlessMissing } from "../base/files.ts";
import { messageOf } from "../base/refusal.ts";
import { TerminalOrder } from "../hosts/embedded/messages.ts";
import { Pty, TERMINAL } from "../hosts/embedded/pty.ts";
import { screenText } from "../hosts/embedded/screen.ts";
import { workerEnvironment } from "../hosts/environment.ts";
import { identityOf, ownIdentity } from "../process/identity.ts";
import { withLimitMark } from "../process/limit-mark.ts";
import { noteLaunchFailure, place, readLaunch, writeExitStatus } from "../store/launch-files.ts";
import { OperationFolder } from "../store/layout.ts";
import { socketPath } from "../store/socket-path.ts";

interface Worker {
  readonly pty: Pty;
  readonly socket: string;
}

const ptys = new Set<Pty>();
let ordersInHand = 0;
let isInputOver = false;

function startWorker(folder: OperationFolder, { host, environment }: TerminalOrder): Worker {
  const { program, args, config } = readLaunch(folder);
  const socket = socketPath(folder, "t");
  const env = workerEnvironment(environment, TERMINAL, { id: folder.id, folder: folder.path, cwd: config.cwd });
  const pty = new Pty(withLimitMark([program, ...args], folder.id), config.cwd, env);
  let isPlaced = false;
  try {
    isPlaced = place(folder, { launcher: ownIdentity(), worker: identityOf(pty.pid), terminal: { host, socket } });
  } finally {
    if (!isPlaced) pty.signal("SIGKILL");
  }
  return { pty, socket };
}

async function showInTmux(folder: OperationFolder, pty: Pty): Promise<void> {
  const { showInWindow } = await import("../hosts/tmux/drawing.ts");
  await orLog("find a worker's tmux window", showInWindow(folder, pty));
}

/** A draft that is discarded loses its folder at any moment. */
async function seeOut(folder: OperationFolder, order: TerminalOrder, { pty, socket }: Worker): Promise<void> {
  // Loading this takes a few milliseconds, which are better spent while the worker boots.
  const { serveViewers } = await import("../hosts/embedded/viewers.ts");
  const viewers = unlessMissing(() => serveViewers(folder, socket, pty));
  const showing = order.host === "tmux" && showInTmux(folder, pty);
  try {
    const status = await pty.exited;
    unlessMissing(() => writeExitStatus(folder, status));
    const { saveLastOutput } = await import("./last-output.ts");
    await saveLastOutput(folder, order.environment, async () => screenText(await pty.screen.snapshot()));
  } finally {
    await showing;
    // Owners take this for the launcher's last word on the worker.
    viewers?.close();
  }
}

async function carryOut(folder: OperationFolder, order: TerminalOrder): Promise<void> {
  let worker: Worker;
  try {
    worker = startWorker(folder, order);
  } catch (error) {
    unlessMissing(() => noteLaunchFailure(folder, messageOf(error), 1));
    return;
  }
  ptys.add(worker.pty);
  await orLog("record a worker's exit", seeOut(folder, order, worker));
  ptys.delete(worker.pty);
  const { adoptOwnerless } = await import("../client/adoption.ts");
  await adoptOwnerless(folder.store);
}

function exitIfIdle(): void {
  if (isInputOver && ordersInHand === 0) process.exit(0);
}

// Exiting would hang up on every worker.
process.on("uncaughtException", (error) => logFailure("serve a worker's terminal", error));
// Workers outlive their caller, which then reads no more.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
// A launcher that has gone cannot record how its workers ended.
for (const name of ["SIGTERM", "SIGHUP", "SIGINT"]) {
  process.on(name, () => {
    for (const pty of ptys) pty.signal("SIGHUP");
  });
}

const input = createInterface({ input: process.stdin });
input.on("line", async (line) => {
  const order = v.parse(TerminalOrder, JSON.parse(line));
  const folder = OperationFolder.at(order.folder);
  ordersInHand++;
  await orLog("hold a worker's terminal", carryOut(folder, order));
  process.stdout.write(`${folder.id}\n`);
  ordersInHand--;
  exitIfIdle();
});
// The input of a caller that is killed with lines unread ends in an error, and not in the usual way.
input.on("error", () => undefined);
process.stdin.on("close", () => {
  isInputOver = true;
  exitIfIdle();
});
