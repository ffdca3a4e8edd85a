import { existsSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import { Refusal } from "../base/refusal.ts";
import type { Placement } from "../operation/evidence.ts";
import { readPlacement } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import { embeddedHost } from "./embedded/host.ts";
import { herdrHost } from "./herdr/host.ts";
import type { Host, HostWorkspace } from "./host.ts";
import { tmuxHost } from "./tmux/host.ts";

/** In the order in which `auto` tries them. */
export const HOST_NAMES = ["herdr", "tmux", "embedded"] as const;
type HostName = (typeof HOST_NAMES)[number];

const HOSTS: Record<HostName, Host> = { herdr: herdrHost, tmux: tmuxHost, embedded: embeddedHost };

export function hostNamed(name: string): Host {
  const known = HOST_NAMES.find((candidate) => candidate === name);
  if (!known) throw new Refusal("unavailable", `This Pions has no host "${name}". Update Pions.`);
  return HOSTS[known];
}

export function hostOf({ terminal }: Placement): Host {
  return hostNamed(terminal.host);
}

/** The place of an operation's worker on the person's screen, if it ever had one. */
export function workspaceOf(folder: OperationFolder): HostWorkspace | undefined {
  const placement = readPlacement(folder);
  return placement && hostOf(placement).workspaceOf(folder, placement);
}

/** Once the worker has exited: whether a launcher that lives on for other workers has done with this one. */
export function hasLetGo(placement: Placement): boolean {
  const socket = hostOf(placement).viewerSocket(placement);
  return socket !== undefined && !existsSync(socket);
}

/** The name of the host that a setting stands for in a Pi with this environment. */
export function chooseHost(setting: HostName | "auto", environment: Environment): string {
  if (setting !== "auto") return setting;
  return HOST_NAMES.find((name) => HOSTS[name].isAround(environment)) ?? "embedded";
}
