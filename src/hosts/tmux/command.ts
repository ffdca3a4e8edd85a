import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Environment } from "../../base/environment.ts";

const TIMEOUT_MS = 10_000;

/** A pane of one tmux server. */
export interface TmuxPlace {
  readonly socket: string;
  readonly paneId: string;
}

/** A worker is not in tmux itself, so its caller's place reaches it under this name, for the sake of its children. */
export const CALLER_VARIABLE = "PIONS_TMUX";

export function tmuxPlaceOf(environment: Environment): TmuxPlace | undefined {
  const { TMUX, TMUX_PANE } = environment;
  const [socket, paneId] = TMUX ? [TMUX.split(",")[0], TMUX_PANE] : (environment[CALLER_VARIABLE]?.split(",") ?? []);
  return socket && paneId ? { socket, paneId } : undefined;
}

/** Runs one tmux command. The client gets no variable of the caller's, so none can reach tmux's environment. */
export async function tmux(socket: string, ...args: string[]): Promise<string> {
  const options = { env: { PATH: process.env.PATH }, timeout: TIMEOUT_MS };
  const { stdout } = await promisify(execFile)("tmux", ["-u", "-S", socket, ...args], options);
  return stdout.trim();
}

export function describePane({ socket, paneId }: TmuxPlace, format: string): Promise<string> {
  return tmux(socket, "display-message", "-p", "-t", paneId, format);
}

/** tmux expands `#` in a name, up to running a command, and ends a command at an argument that ends in `;`. */
export function literalName(name: string): string {
  return name.replaceAll("#", "＃").replace(/;$/, "; ");
}
