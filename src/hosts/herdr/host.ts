import { existsSync } from "node:fs";
import * as v from "valibot";
import { orLog } from "../../base/diagnostics.ts";
import type { Environment } from "../../base/environment.ts";
import { HELPER_MARK, MARKER } from "../../process/descendants.ts";
import { nodePath, programPath } from "../../process/programs.ts";
import { noteWayBack } from "../../store/launch-files.ts";
import { pack } from "../environment.ts";
import { type Host, workspaceLabel } from "../host.ts";
import { Anything, callHerdr, checkHerdr, herdrSocket } from "./api.ts";
import { herdrWorkspace, listWorkspaces } from "./pane.ts";

/**
 * The pane's root process while Pi runs. A shell waits in 1 MB where Node needs 40, so the steps before and after
 * are programs of their own. It outlasts the signals of a closing pane in order to record Pi's exit status.
 */
const LAUNCHER = [
  "trap 'hung_up=yes' HUP",
  "trap : INT QUIT TERM",
  '"$1" "$2" "$4"',
  "status=$?",
  "umask 077",
  'echo "$status" >"$4/exit"',
  'exec "$1" "$3" "$4" "$PPID" "$hung_up"',
].join("; ");

/** A new workspace always starts a shell. With no home it reads no rc file that could stall or exit. */
const NO_RC_FILES = { HOME: "/var/empty", ZDOTDIR: "/var/empty", XDG_CONFIG_HOME: "/var/empty", ENV: "" };

const Created = v.object({ tab: v.object({ tab_id: v.string() }) });

const checked = new Set<string>();

/** Opens a workspace whose one pane runs `command`, without taking the focus. */
export async function openWorkspace(
  socket: string,
  label: string,
  pane: { cwd: string; env: Environment; command: readonly string[] },
): Promise<void> {
  if (!checked.has(socket)) await checkHerdr(socket);
  checked.add(socket);
  try {
    const { tab } = await callHerdr(
      socket,
      "workspace.create",
      { cwd: pane.cwd, label, focus: false, env: NO_RC_FILES },
      Created,
    );
    await callHerdr(
      socket,
      "layout.apply",
      { tab_id: tab.tab_id, focus: false, root: { type: "pane", ...pane } },
      Anything,
    );
  } catch (error) {
    // The first error is the one to report. If Herdr cannot clean up either, it is down, and its panes with it.
    await orLog("close a half-made workspace", closeLabelled(socket, label));
    throw error;
  }
}

/** A create whose reply was lost may have happened, and then only the label, which has the id, finds it. */
async function closeLabelled(socket: string, label: string): Promise<void> {
  const made = (await listWorkspaces(socket)).find((workspace) => workspace.label === label);
  if (made) await callHerdr(socket, "workspace.close", { workspace_id: made.workspace_id }, Anything);
}

export const herdrHost: Host = {
  isAround: (environment) => environment.HERDR_ENV === "1" && Boolean(environment.HERDR_SOCKET_PATH),

  findAbsence(environment) {
    const socket = herdrSocket(environment);
    if (existsSync(socket)) return undefined;
    return `Herdr is not running: there is no socket at ${socket}. Start Herdr, or set "host" to "embedded" in .pions.json.`;
  },

  describe: async (environment) => `Herdr ${await checkHerdr(herdrSocket(environment))}`,
  viewerSocket: () => undefined,
  workspaceOf: herdrWorkspace,

  async findRestored(environment) {
    const workspaces = await listWorkspaces(herdrSocket(environment));
    return workspaces.flatMap(({ label }) => /^Pions ([0-9a-f]{8})$/.exec(label)?.[1] ?? []);
  },

  open(folder, cwd, environment) {
    noteWayBack(folder, environment.HERDR_WORKSPACE_ID);
    const programs = [nodePath(), programPath("herdr-start"), programPath("herdr-hold")];
    return openWorkspace(herdrSocket(environment), workspaceLabel(folder.id), {
      cwd,
      env: {
        ...pack(environment),
        NODE_OPTIONS: "",
        NODE_EXTRA_CA_CERTS: "",
        PIONS_STATE_DIR: folder.store.root,
        [MARKER]: HELPER_MARK,
      },
      command: ["/bin/sh", "-c", LAUNCHER, "pions", ...programs, folder.path],
    });
  },
};
