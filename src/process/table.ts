import { procTable } from "./proc-table.ts";
import { psTable } from "./ps-table.ts";

export { psTable };

export interface ProcessEntry {
  readonly pid: number;
  readonly parentPid: number;
  readonly groupId: number;
  /** Where the system does not tell, the group's id. */
  readonly sessionId: number;
  /** Whether it has a controlling terminal. */
  readonly hasTerminal: boolean;
  /** The first letter of the state as `ps` shows it. */
  readonly state: string;
  readonly startTime: string;
  readonly name: string;
}

/** The processes of one moment, with the value that one variable had when each of them started. */
export interface Listing {
  readonly entries: readonly ProcessEntry[];
  readonly variableOf: (pid: number) => string | undefined;
}

/** The operating system's view of processes. Each method throws when it cannot tell. */
export interface ProcessTable {
  scope(): { readonly bootId: string; readonly pidNamespace: string };
  entry(pid: number): ProcessEntry | undefined;
  /** Leaves out the kernel's own threads, where they can be told. */
  entries(): ProcessEntry[];
  /** `entries` and `variable` together, without holding this thread where they are slow. */
  list(variable: string): Promise<Listing>;
  /** The latest moment, on the wall clock, at which a process with this start time can have begun. */
  startedByMs(startTime: string): number;
  /** False only if its standard output and error are known to be no pipe or socket. */
  mayWriteToPipe(pid: number): boolean;
  /** The shortest pause between two looks that costs little. */
  readonly pollMs: number;
  /** How long a wait for a process to exit goes by its pid alone before it calls `entry` again. */
  readonly trustsPidMs: number;
  /** Looks up the value that a variable had when a process started. Values have no spaces. */
  variable(name: string): (pid: number) => string | undefined;
  /** Looks up a process's program and arguments, joined by spaces. Empty for one that has gone. */
  commandLines(): (pid: number) => string;
  /** The soft limit on file locks. Undefined where that cannot be read. */
  lockLimit(pid: number): string | undefined;
  /** What each descriptor is open on, such as `/dev/ptmx` or `pipe:[7]`. Empty where that cannot be read. */
  openFiles(pid: number): ReadonlyMap<number, string>;
  /** True only if it is known to accept connections on a Unix socket. */
  listensLocally(pid: number): boolean;
}

export const processTable: ProcessTable = process.platform === "linux" ? procTable : psTable;
