import * as v from "valibot";
import { oneLine } from "../../base/plain.ts";
import type { Placement } from "../../operation/evidence.ts";
import { probe } from "../../process/identity.ts";
import { noteWayBack, readWayBack } from "../../store/launch-files.ts";
import type { OperationFolder } from "../../store/layout.ts";
import type { HostWorkspace, WorkerStatus } from "../host.ts";
import { workspaceLabel } from "../host.ts";
import { Anything, callHerdr } from "./api.ts";

const Pane = v.object({ socket: v.string(), workspaceId: v.string(), paneId: v.string() });
type Pane = v.InferOutput<typeof Pane>;

const ProcessInfo = v.object({
  process_info: v.object({ shell_pid: v.nullish(v.number()), foreground_process_group_id: v.nullish(v.number()) }),
});
const Screen = v.object({ read: v.object({ text: v.string() }) });

export const paneOf = ({ terminal }: Placement): Pane => v.parse(Pane, terminal);

/** The worker's pane, if its id still names the pane that runs the launcher. Herdr reuses ids after a restart. */
export async function ownPane(placement: Placement): Promise<Pane | undefined> {
  if (probe(placement.launcher) !== "alive") return undefined;
  const pane = paneOf(placement);
  const { process_info } = await callHerdr(pane.socket, "pane.process_info", { pane_id: pane.paneId }, ProcessInfo);
  return process_info.shell_pid === placement.launcher.pid ? pane : undefined;
}

async function labelPane(placement: Placement, { title, state, message }: WorkerStatus): Promise<void> {
  const pane = paneOf(placement);
  // Herdr drops reports under the agent name `pi` once Pi has exited.
  const from = { pane_id: pane.paneId, source: "pions" };
  const status = { agent: "pions", state, message: message && oneLine(message, 200), seq: Date.now() };
  const shown = oneLine(title, 80);
  await Promise.all([
    callHerdr(pane.socket, "pane.report_agent", { ...from, ...status }, Anything),
    callHerdr(pane.socket, "pane.report_metadata", { ...from, title: shown, display_agent: shown }, Anything),
  ]);
}

/** The text in the worker's pane, with lines that the terminal wrapped joined again. */
export async function readPane(placement: Placement): Promise<string> {
  const pane = await ownPane(placement);
  if (!pane) return "";
  const params = { pane_id: pane.paneId, source: "recent_unwrapped", lines: 200 };
  return (await callHerdr(pane.socket, "pane.read", params, Screen)).read.text;
}

const Listed = v.object({
  workspaces: v.array(v.object({ workspace_id: v.string(), label: v.string(), focused: v.boolean() })),
});
const Panes = v.object({ panes: v.array(v.object({ pane_id: v.string(), workspace_id: v.string() })) });

export async function listWorkspaces(socket: string): Promise<v.InferOutput<typeof Listed>["workspaces"]> {
  return (await callHerdr(socket, "workspace.list", {}, Listed)).workspaces;
}

/**
 * After a restart, a worker's pane comes back as a shell, and only the label, which has the id, tells whose it was.
 * One that a person is in, has split or is running something in has become theirs.
 */
async function closeRestored(socket: string, label: string, launcherPid: number): Promise<boolean> {
  const restored = (await listWorkspaces(socket)).find((workspace) => workspace.label === label);
  if (!restored) return true;
  const { panes } = await callHerdr(socket, "pane.list", { workspace_id: restored.workspace_id }, Panes);
  const [pane, another] = panes.filter(({ workspace_id }) => workspace_id === restored.workspace_id);
  if (!pane) return true;
  const params = { pane_id: pane.pane_id };
  const { process_info: info } = await callHerdr(socket, "pane.process_info", params, ProcessInfo);
  // The launcher has just exited, and Herdr is about to notice.
  if (!another && (info.shell_pid ?? launcherPid) === launcherPid) return true;
  if (another || restored.focused) return false;
  if ((info.foreground_process_group_id ?? info.shell_pid) !== info.shell_pid) return false;
  await callHerdr(socket, "pane.close", params, Anything);
  return (await listWorkspaces(socket)).every((workspace) => workspace.label !== label);
}

export function herdrWorkspace(folder: OperationFolder, placement: Placement): HostWorkspace {
  const { socket, workspaceId } = paneOf(placement);
  const focus = (workspace_id: string) => callHerdr(socket, "workspace.focus", { workspace_id }, Anything);
  return {
    holder: placement.launcher,
    showStatus: (status) => labelPane(placement, status),
    hasFocus: async () => (await listWorkspaces(socket)).find(({ focused }) => focused)?.workspace_id === workspaceId,
    async stepIn(from) {
      if (!(await ownPane(placement))) return false;
      if (from.HERDR_SOCKET_PATH === socket) noteWayBack(folder, from.HERDR_WORKSPACE_ID);
      await focus(workspaceId);
      return true;
    },
    async stepOut() {
      const wayBack = readWayBack(folder);
      if (wayBack) await focus(wayBack);
    },
    closeRemains() {
      const attempt = (): Promise<boolean> => closeRestored(socket, workspaceLabel(folder.id), placement.launcher.pid);
      // A workspace that is closing by itself may go between two requests.
      return attempt().catch(attempt);
    },
  };
}
