import * as v from "valibot";
import { readIfPresent, writePrivate } from "../../base/files.ts";
import { shortId } from "../../base/ids.ts";
import { parseAs } from "../../base/json.ts";
import { oneLine } from "../../base/plain.ts";
import { ProcessIdentity } from "../../operation/evidence.ts";
import { probe } from "../../process/identity.ts";
import { noteWayBack, readWayBack } from "../../store/launch-files.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { type HostWorkspace, workspaceLabel } from "../host.ts";
import { describePane, literalName, tmux, tmuxPlaceOf } from "./command.ts";

/** `tty` is the path of its pane's terminal. */
const Window = v.object({ socket: v.string(), paneId: v.string(), tty: v.string(), holder: ProcessIdentity });
export type Window = v.InferOutput<typeof Window>;

export function noteWindow(folder: OperationFolder, window: Window): void {
  writePrivate(folder.file("window.json"), JSON.stringify(window));
}

export function readWindow(folder: OperationFolder): Window | undefined {
  return parseAs(Window, readIfPresent(folder.file("window.json")));
}

export function windowOf(folder: OperationFolder): HostWorkspace | undefined {
  const window = readWindow(folder);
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
