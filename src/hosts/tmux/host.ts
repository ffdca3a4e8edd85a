// A worker in tmux is an embedded one, with a window that shows its terminal. Closing the window harms nothing.

import { existsSync } from "node:fs";
import * as v from "valibot";
import { orLog } from "../../base/diagnostics.ts";
import type { Environment } from "../../base/environment.ts";
import { readIfPresent, writePrivate } from "../../base/files.ts";
import { shortId } from "../../base/ids.ts";
import { parseAs } from "../../base/json.ts";
import { oneLine } from "../../base/plain.ts";
import { ProcessIdentity } from "../../operation/evidence.ts";
import { HELPER_MARK, MARKER } from "../../process/descendants.ts";
import { identityOf, probe } from "../../process/identity.ts";
import { findOnPath, nodePath, programPath } from "../../process/programs.ts";
import { noteWayBack, readWayBack } from "../../store/launch-files.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { startTerminal } from "../embedded/host.ts";
import { type Host, type HostWorkspace, workspaceLabel } from "../host.ts";
import { CALLER_VARIABLE, describePane, literalName, type TmuxPlace, tmux, tmuxPlaceOf } from "./command.ts";

const Window = v.object({ socket: v.string(), paneId: v.string(), holder: ProcessIdentity });
const NOT_IN_TMUX = 'This Pi is not running in tmux. Start it there, or set "host" to "embedded" in .pions.json.';

function placeOf(environment: Environment): TmuxPlace | undefined {
  const place = tmuxPlaceOf(environment);
  return place && existsSync(place.socket) && findOnPath("tmux") ? place : undefined;
}

async function openWindow(folder: OperationFolder, caller: TmuxPlace): Promise<void> {
  const session = await describePane(caller, "#{session_id}");
  const variables = [`${MARKER}=${HELPER_MARK}`, `PIONS_STATE_DIR=${folder.store.root}`, "NODE_OPTIONS="];
  const created = await tmux(
    caller.socket,
    ...["new-window", "-d", "-t", `${session}:`, "-n", workspaceLabel(folder.id), "-P", "-F", "#{pane_id} #{pane_pid}"],
    ...variables.flatMap((variable) => ["-e", variable]),
    ...[nodePath(), programPath("tmux-window"), folder.path],
  );
  const [paneId, pid] = created.split(" ");
  writePrivate(
    folder.file("window.json"),
    JSON.stringify({ socket: caller.socket, paneId, holder: identityOf(Number(pid)) }),
  );
  noteWayBack(folder, caller.paneId);
}

export function windowOf(folder: OperationFolder): HostWorkspace | undefined {
  const window = parseAs(Window, readIfPresent(folder.file("window.json")));
  if (!window) return undefined;
  const { socket, paneId, holder } = window;
  // tmux never reuses a pane's id while its server lives, and the holder does not outlive the server.
  const isThere = (): boolean => probe(holder) === "alive";
  return {
    holder,
    async showStatus({ title, state }) {
      const name = title === workspaceLabel(folder.id) ? title : `${oneLine(title, 30)} ${shortId(folder.id)}`;
      if (isThere())
        await tmux(
          socket,
          "rename-window",
          "-t",
          paneId,
          "--",
          literalName(`${state === "blocked" ? "? " : ""}${name}`),
        );
    },
    hasFocus: async () =>
      isThere() && (await describePane(window, "#{&&:#{window_active},#{session_attached}}")) === "1",
    async stepIn(from) {
      const place = tmuxPlaceOf(from);
      if (!isThere() || place?.socket !== socket) return false;
      // From another session, selecting the window would change what somebody else sees.
      const sessions = await Promise.all([place, window].map((pane) => describePane(pane, "#{session_id}")));
      if (sessions[0] !== sessions[1]) return false;
      noteWayBack(folder, place.paneId);
      await tmux(socket, "select-window", "-t", paneId);
      return true;
    },
    async stepOut() {
      await tmux(socket, "select-window", "-t", readWayBack(folder) ?? "!");
    },
    closeRemains: async () => true,
  };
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
    await startTerminal(folder, { ...environment, [CALLER_VARIABLE]: `${caller.socket},${caller.paneId}` }, "tmux");
    // The worker needs no window, and `pions attach` still shows it.
    await orLog("open a tmux window", openWindow(folder, caller));
  },

  viewerSocket: ({ terminal }) => terminal.socket,
  workspaceOf: windowOf,
  findRestored: async () => [],
};
