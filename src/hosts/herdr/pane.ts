import * as v from "valibot";
import { oneLine } from "../../base/plain.ts";
import type { Placement } from "../../operation/evidence.ts";
import { probe } from "../../process/identity.ts";
import { Anything, callHerdr } from "./api.ts";

export type Pane = Extract<Placement["terminal"], { host: "herdr" }>;

const ProcessInfo = v.object({ process_info: v.object({ shell_pid: v.nullish(v.number()) }) });

/** The worker's pane, if its id still names the pane that runs the launcher. Herdr reuses ids after a restart. */
export async function ownPane(placement: Placement | undefined): Promise<Pane | undefined> {
  if (placement?.terminal.host !== "herdr" || probe(placement.launcher) !== "alive") return undefined;
  const pane = placement.terminal;
  const { process_info } = await callHerdr(pane.socket, "pane.process_info", { pane_id: pane.paneId }, ProcessInfo);
  return process_info.shell_pid === placement.launcher.pid ? pane : undefined;
}

/** Only ever at a person's request (invariant 13). False when the worker has no workspace any more. */
export async function focusPane(placement: Placement | undefined): Promise<boolean> {
  const pane = await ownPane(placement);
  if (pane) await callHerdr(pane.socket, "workspace.focus", { workspace_id: pane.workspaceId }, Anything);
  return pane !== undefined;
}

export interface PaneStatus {
  readonly title: string;
  readonly state: "working" | "blocked";
  readonly message?: string;
}

/** Resolves whether or not Herdr took it: a label is never worth failing work for. */
export async function showStatus(pane: Pane, { title, state, message }: PaneStatus): Promise<void> {
  // Herdr drops reports under the agent name `pi` once Pi has exited.
  const from = { pane_id: pane.paneId, source: "pions" };
  const status = { agent: "pions", state, message: message && oneLine(message, 200), seq: Date.now() };
  const shown = oneLine(title, 80);
  await Promise.allSettled([
    callHerdr(pane.socket, "pane.report_agent", { ...from, ...status }, Anything),
    callHerdr(pane.socket, "pane.report_metadata", { ...from, title: shown, display_agent: shown }, Anything),
  ]);
}

const Screen = v.object({ read: v.object({ text: v.string() }) });

/** The text in the worker's pane, with lines that the terminal wrapped joined again. */
export async function readPane(placement: Placement): Promise<string> {
  const pane = await ownPane(placement);
  if (!pane) return "";
  const params = { pane_id: pane.paneId, source: "recent_unwrapped", lines: 200 };
  return (await callHerdr(pane.socket, "pane.read", params, Screen)).read.text;
}
