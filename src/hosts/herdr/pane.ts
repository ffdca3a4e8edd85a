import * as v from "valibot";
import { oneLine } from "../../base/plain.ts";
import type { Placement } from "../../operation/evidence.ts";
import { probe } from "../../process/identity.ts";
import type { WorkerStatus } from "../host.ts";
import { Anything, callHerdr } from "./api.ts";

const Pane = v.object({ socket: v.string(), workspaceId: v.string(), paneId: v.string() });
type Pane = v.InferOutput<typeof Pane>;

const ProcessInfo = v.object({ process_info: v.object({ shell_pid: v.nullish(v.number()) }) });
const Screen = v.object({ read: v.object({ text: v.string() }) });

export const paneOf = ({ terminal }: Placement): Pane => v.parse(Pane, terminal);

/** The worker's pane, if its id still names the pane that runs the launcher. Herdr reuses ids after a restart. */
export async function ownPane(placement: Placement): Promise<Pane | undefined> {
  if (probe(placement.launcher) !== "alive") return undefined;
  const pane = paneOf(placement);
  const { process_info } = await callHerdr(pane.socket, "pane.process_info", { pane_id: pane.paneId }, ProcessInfo);
  return process_info.shell_pid === placement.launcher.pid ? pane : undefined;
}

export async function focusPane(placement: Placement): Promise<boolean> {
  const pane = await ownPane(placement);
  if (pane) await callHerdr(pane.socket, "workspace.focus", { workspace_id: pane.workspaceId }, Anything);
  return pane !== undefined;
}

export async function labelPane(placement: Placement, { title, state, message }: WorkerStatus): Promise<void> {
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
