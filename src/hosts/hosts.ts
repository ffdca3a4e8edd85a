import type { Environment } from "../base/environment.ts";
import type { ResolvedConfig } from "../operation/configuration.ts";
import type { OperationFolder } from "../store/layout.ts";
import { embeddedHost } from "./embedded/host.ts";
import { herdrHost } from "./herdr/host.ts";

/** Where a worker's terminal lives. Nothing that a host says is evidence. */
export interface Host {
  /** Starts a launcher for the folder's `launch.json`. If this rejects, it has left no workspace. */
  open(folder: OperationFolder, cwd: string, environment: Environment): Promise<void>;
}

export const HOSTS: Record<ResolvedConfig["host"], Host> = { herdr: herdrHost, embedded: embeddedHost };

/** Leaves the modes that a TUI turns on: mouse, focus and paste reports, key protocols, a hidden cursor. */
export const RESET_MODES =
  "\x1b[?2026l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?2031l\x1b[<u\x1b[>4;0m\x1b[0m\x1b[?7h\x1b[?25h";
