// A worker in tmux is an embedded one, with a window that shows its terminal. Closing the window harms nothing.

import { existsSync } from "node:fs";
import { orLog } from "../../base/diagnostics.ts";
import type { Environment } from "../../base/environment.ts";
import { HELPER_MARK, MARKER } from "../../process/descendants.ts";
import { identityOf } from "../../process/identity.ts";
import { findOnPath, nodePath, programPath } from "../../process/programs.ts";
import { noteWayBack } from "../../store/launch-files.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { startTerminal } from "../embedded/host.ts";
import { type Host, workspaceLabel } from "../host.ts";
import { CALLER_VARIABLE, describePane, type TmuxPlace, tmux, tmuxPlaceOf } from "./command.ts";
import { noteWindow, windowOf } from "./window.ts";

const NOT_IN_TMUX = 'This Pi is not running in tmux. Start it there, or set "host" to "embedded" in .pions.json.';

/**
 * The pane's process while the launcher draws on its terminal. It passes each resize on, and becomes
 * programs/tmux-window.ts once Pi has exited. A signal ends a `wait` at once, and a `sleep` only when it is over.
 */
const HOLDER = [
  "modes=$(stty -g)",
  "stty raw -echo",
  `trap 'kill -WINCH "$4" 2>/dev/null' WINCH`,
  'while [ -d "$3" ] && [ ! -e "$3/exit" ] && kill -0 "$4" 2>/dev/null; do sleep 2 & wait $!; done',
  'stty "$modes"',
  'exec "$1" "$2" "$3"',
].join("; ");

function placeOf(environment: Environment): TmuxPlace | undefined {
  const place = tmuxPlaceOf(environment);
  return place && existsSync(place.socket) && findOnPath("tmux") ? place : undefined;
}

async function openWindow(folder: OperationFolder, caller: TmuxPlace, launcherPid: number | undefined): Promise<void> {
  const { socket } = caller;
  const session = await describePane(caller, "#{session_id}");
  const variables = [`${MARKER}=${HELPER_MARK}`, `PIONS_STATE_DIR=${folder.store.root}`, "NODE_OPTIONS="];
  const created = await tmux(
    socket,
    ...["new-window", "-d", "-t", `${session}:`, "-n", workspaceLabel(folder.id)],
    ...["-P", "-F", "#{pane_id} #{pane_pid} #{pane_tty}"],
    ...variables.flatMap((variable) => ["-e", variable]),
    ...["/bin/sh", "-c", HOLDER, "pions", nodePath(), programPath("tmux-window"), folder.path, String(launcherPid)],
  );
  const [paneId = "", pid, tty = ""] = created.split(" ");
  noteWindow(folder, { socket, paneId, tty, holder: identityOf(Number(pid)) });
  noteWayBack(folder, caller.paneId);
  // With `remain-on-exit`, the pane would stay as a dead one.
  await tmux(socket, "set-option", "-p", "-t", paneId, "remain-on-exit", "off");
}

export const tmuxHost: Host = {
  isAround: (environment) => placeOf(environment) !== undefined,
  findAbsence: (environment) => (placeOf(environment) ? undefined : NOT_IN_TMUX),

  async describe(environment) {
    const place = placeOf(environment);
    if (!place) throw new Error(NOT_IN_TMUX);
    return `tmux ${await describePane(place, "#{version}")}`;
  },

  async open(folder, _cwd, environment) {
    const caller = placeOf(environment);
    if (!caller) throw new Error(NOT_IN_TMUX);
    const forWorker = { ...environment, [CALLER_VARIABLE]: `${caller.socket},${caller.paneId}` };
    const launcherPid = await startTerminal(folder, forWorker, "tmux");
    // The worker needs no window, and `pions attach` still shows it.
    await orLog("open a tmux window", openWindow(folder, caller, launcherPid));
  },

  viewerSocket: ({ terminal }) => terminal.socket,
  workspaceOf: windowOf,
  findRestored: async () => [],
};
