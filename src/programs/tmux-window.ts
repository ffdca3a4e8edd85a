// What a worker's tmux window runs once Pi has exited: the wait for the window to close.

import { existsSync } from "node:fs";
import { logCrashes } from "../base/diagnostics.ts";
import { hasLetGo } from "../hosts/hosts.ts";
import { windowOf } from "../hosts/tmux/window.ts";
import { until, untilGone } from "../process/stop.ts";
import { readPlacement } from "../store/launch-files.ts";
import { OperationFolder } from "../store/layout.ts";
import { holdWorkspace } from "./holding.ts";

const WAIT_MS = 5000;

async function main(): Promise<void> {
  const folder = OperationFolder.at(process.argv[2] ?? "");
  await until(() => !existsSync(folder.path) || windowOf(folder) !== undefined, WAIT_MS);
  const window = windowOf(folder);
  const placement = readPlacement(folder);
  // The launcher may still be drawing here.
  if (placement) await untilGone([placement.launcher], WAIT_MS, () => hasLetGo(placement));
  if (window) await holdWorkspace(folder, window);
  process.exit(0);
}

logCrashes("tmux window");
void main();
