import type { Environment } from "../base/environment.ts";
import { shortId } from "../base/ids.ts";
import type { Placement } from "../operation/evidence.ts";
import type { OperationFolder } from "../store/layout.ts";

export interface WorkerStatus {
  readonly title: string;
  readonly state: "working" | "blocked";
  readonly message?: string;
}

/** Where a worker's terminal lives. Nothing that a host says is evidence. */
export interface Host {
  /** Whether each worker gets a place of its own on the person's screen, which its launcher holds open. */
  readonly hasWorkspaces: boolean;
  /** Whether a Pi with this environment runs inside the host, so that `auto` picks it. */
  isAround(environment: Environment): boolean;
  /** Why no worker could be opened now, with the fix, as far as can be told at once. */
  findAbsence(environment: Environment): string | undefined;
  /** For the doctor: names the host and its version, or rejects with what is wrong. */
  describe(environment: Environment): Promise<string>;
  /** Starts a launcher for the folder's `launch.json`. If this rejects, it has left no workspace. */
  open(folder: OperationFolder, cwd: string, environment: Environment): Promise<void>;
  /** Never rejects: a label is not worth failing work for. */
  showStatus(placement: Placement, status: WorkerStatus): Promise<void>;
  /** Only at a person's request (invariant 13). False when the worker has no workspace. */
  focus(placement: Placement): Promise<boolean>;
  /** Where the worker's terminal can be viewed from another terminal, if it can. */
  viewerSocket(placement: Placement): string | undefined;
}

/** Leaves the modes that a TUI turns on: mouse, focus and paste reports, key protocols, a hidden cursor. */
export const RESET_MODES =
  "\x1b[?2026l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?2031l\x1b[<u\x1b[>4;0m\x1b[0m\x1b[?7h\x1b[?25h";

export function workspaceLabel(id: string): string {
  return `Pions ${shortId(id)}`;
}
