// What runs in a worker's tmux window: a view of its embedded terminal, and then the wait for the window to close.
import { existsSync } from "node:fs";
import { logCrashes, orLog } from "../base/diagnostics.ts";
import { currentEnvironment } from "../base/environment.ts";
import { tmux, tmuxPlaceOf } from "../hosts/tmux/command.ts";
import { windowOf } from "../hosts/tmux/host.ts";
import { viewTerminal } from "../hosts/viewer.ts";
import { until } from "../process/stop.ts";
import { readExitStatus, readPlacement } from "../store/launch-files.ts";
import { OperationFolder } from "../store/layout.ts";
import { holdWorkspace } from "./holding.ts";

const LAUNCH_WAIT_MS = 15_000;
const POLL_MS = 20;

const folder = OperationFolder.at(process.argv[2] ?? "");

function listeningSocket(): string | undefined {
  const socket = readPlacement(folder)?.terminal.socket;
  return socket !== undefined && existsSync(socket) ? socket : undefined;
}

async function show(): Promise<void> {
  const isOver = (): boolean => !existsSync(folder.path) || readExitStatus(folder) !== undefined;
  await until(() => !existsSync(folder.path) || windowOf(folder) !== undefined, LAUNCH_WAIT_MS, POLL_MS);
  await until(() => isOver() || listeningSocket() !== undefined, LAUNCH_WAIT_MS, POLL_MS);
  const window = windowOf(folder);
  const socket = listeningSocket();
  if (!window) return;
  const stepOut = (): void => void orLog("step out of a window", window.stepOut());
  if (socket && !isOver()) await orLog("show a worker in tmux", viewTerminal(folder, socket, stepOut));
  await holdWorkspace(folder, window);
}

async function main(): Promise<void> {
  await show();
  // With `remain-on-exit`, the pane would stay as a dead one.
  const place = tmuxPlaceOf(currentEnvironment());
  if (place)
    await orLog("close a window", tmux(place.socket, "set-option", "-p", "-t", place.paneId, "remain-on-exit", "off"));
  process.exit(0);
}

logCrashes("tmux window");
void main();
