import type { Environment } from "../base/environment.ts";
import { shortId } from "../base/ids.ts";
import type { Placement, ProcessIdentity } from "../operation/evidence.ts";
import type { OperationFolder } from "../store/layout.ts";

export interface WorkerStatus {
  readonly title: string;
  readonly state: "working" | "blocked";
  readonly message?: string;
}

/** Where a worker's terminal lives. Nothing that a host says is evidence. */
export interface Host {
  /** Whether a Pi with this environment runs inside the host, so that `auto` picks it. */
  isAround(environment: Environment): boolean;
  /** Why no worker could be opened now, with the fix, as far as can be told at once. */
  findAbsence(environment: Environment): string | undefined;
  /** For the doctor: names the host and its version, or rejects with what is wrong. */
  describe(environment: Environment): Promise<string>;
  /** Starts a launcher for the folder's `launch.json`. If this rejects, it has left no workspace. */
  open(folder: OperationFolder, cwd: string, environment: Environment): Promise<void>;
  /** Where the worker's terminal can be viewed from another terminal, if it can. */
  viewerSocket(placement: Placement): string | undefined;
  /** Undefined when the worker never had a place on the person's screen. */
  workspaceOf(folder: OperationFolder, placement: Placement): HostWorkspace | undefined;
  /** The short ids in the labels of workers' workspaces that may have come back when the host restarted. */
  findRestored(environment: Environment): Promise<string[]>;
}

/** One worker's place on the person's screen. No method touches a place that is not provably that one. */
export interface HostWorkspace {
  /** The process that holds it open. On SIGTERM it closes the workspace, once no person is in it. */
  readonly holder: ProcessIdentity;
  showStatus(status: WorkerStatus): Promise<void>;
  hasFocus(): Promise<boolean>;
  /** Only at a person's request (invariant 13), from a program with this environment. False if it is gone. */
  stepIn(from: Environment): Promise<boolean>;
  /** Only at a person's request: moves the focus to where they stepped in from, or else to the caller. */
  stepOut(): Promise<void>;
  /** Once the holder is gone: closes what a restart of the host brought back. False if something is left. */
  closeRemains(): Promise<boolean>;
}

/** Ctrl+\ as a plain terminal sends it, and in the two key protocols that Pi turns on. */
export const STEP_OUT_KEY = /\x1c|\x1b\[92[\d:]*;(5|69|133|197)(:1)?u|\x1b\[27;5;92~/;

/** Leaves the modes that a TUI turns on: mouse, focus and paste reports, key protocols, a hidden cursor. */
export const RESET_MODES =
  "\x1b[?2026l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?2031l\x1b[<u\x1b[>4;0m\x1b[0m\x1b[?7h\x1b[?25h";

/** A view of a worker takes the alternate screen, and gives the terminal back as it found it. */
export const ENTER_VIEW = "\x1b[?1049h";
export const LEAVE_VIEW = `${RESET_MODES}\x1b[?1049l`;

export function workspaceLabel(id: string): string {
  return `Pions ${shortId(id)}`;
}
