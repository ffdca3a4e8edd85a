import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { uptime } from "node:os";
import { codeOf } from "../base/refusal.ts";

export interface ProcessEntry {
  readonly pid: number;
  readonly parentPid: number;
  readonly groupId: number;
  /** The first letter of the state as `ps` shows it. */
  readonly state: string;
  readonly startTime: string;
  readonly name: string;
}

/** The operating system's view of processes. Each method throws when it cannot tell. */
export interface ProcessTable {
  scope(): { readonly bootId: string; readonly pidNamespace: string };
  entry(pid: number): ProcessEntry | undefined;
  entries(): ProcessEntry[];
  /** The latest moment, on the wall clock, at which a process with this start time can have begun. */
  startedByMs(startTime: string): number;
  /** False only if its standard output and error are known to be no pipe or socket. */
  mayWriteToPipe(pid: number): boolean;
  /** The shortest pause between two looks that costs little. */
  readonly pollMs: number;
  /** Looks up the value that a variable had when a process started. Values have no spaces. */
  variable(name: string): (pid: number) => string | undefined;
}

function once<T>(compute: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= compute();
    return value;
  };
}

function readProc(pid: number, file: string, absent: readonly string[]): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    if (absent.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

const TICK_MS = 10;

const procTable: ProcessTable = {
  scope: once(() => ({
    bootId: readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim(),
    pidNamespace: readlinkSync("/proc/self/ns/pid"),
  })),
  entry(pid) {
    const stat = readProc(pid, "stat", ["ENOENT", "ESRCH"]);
    if (!stat) return undefined;
    // The name may itself hold spaces and brackets.
    const nameEnd = stat.lastIndexOf(")");
    const fields = stat.slice(nameEnd + 2).split(" ");
    return {
      pid,
      parentPid: Number(fields[1]),
      groupId: Number(fields[2]),
      state: fields[0] ?? "",
      startTime: fields[19] ?? "",
      name: stat.slice(stat.indexOf("(") + 1, nameEnd),
    };
  },
  entries() {
    return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && this.entry(Number(name))) || []);
  },
  mayWriteToPipe: (pid) =>
    [1, 2].some((descriptor) => {
      try {
        return /^(pipe|socket):/.test(readlinkSync(`/proc/${pid}/fd/${descriptor}`));
      } catch (error) {
        return codeOf(error) !== "ENOENT";
      }
    }),
  pollMs: 1,
  // Both the start time and the uptime count in ticks.
  startedByMs: (startTime) => Date.now() - uptime() * 1000 + (Number(startTime) + 2) * TICK_MS,
  variable(name) {
    const pattern = new RegExp(`(?:^|\0)${name}=([^\0]*)`);
    return (pid) => pattern.exec(readProc(pid, "environ", ["ENOENT", "ESRCH", "EACCES", "EPERM"]) ?? "")?.[1];
  },
};

function run(program: string, args: readonly string[]): string[] {
  const env = { TZ: "UTC", LC_ALL: "C" };
  const { error, stderr, stdout, signal } = spawnSync(program, args, { env, encoding: "utf8", maxBuffer: 2 ** 28 });
  // `ps` exits with 1 and says nothing when no process matches, so the status alone is no failure.
  if (error || signal || stderr) throw error ?? new Error(`${program} failed: ${stderr || signal}`);
  return stdout.split("\n").filter(Boolean);
}

function ps(selection: readonly string[]): ProcessEntry[] {
  return run("/bin/ps", [...selection, "-o", "pid=,ppid=,pgid=,stat=,lstart=,ucomm="]).map((line) => {
    const [pid, parentPid, groupId, state = "", ...rest] = line.trim().split(/\s+/);
    return {
      pid: Number(pid),
      parentPid: Number(parentPid),
      groupId: Number(groupId),
      state: state.charAt(0),
      startTime: rest.slice(0, 5).join(" "),
      name: rest.slice(5).join(" "),
    };
  });
}

export const psTable: ProcessTable = {
  scope: once(() => ({ bootId: run("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"]).join(""), pidNamespace: "" })),
  entry: (pid) => ps(["-p", String(pid)])[0],
  entries: () => ps(["-A"]),
  mayWriteToPipe: () => true,
  pollMs: 25,
  startedByMs: (startTime) => Date.parse(`${startTime} UTC`) + 1000,
  variable(name) {
    const pattern = new RegExp(`^ *(\\d+) .* ${name}=(\\S*)`);
    const found = run("/bin/ps", ["-A", "-E", "-ww", "-o", "pid=,command="]).map((line) => pattern.exec(line));
    const values = new Map(found.map((match) => [Number(match?.[1]), match?.[2]]));
    return (pid) => values.get(pid);
  },
};

export const processTable: ProcessTable = process.platform === "linux" ? procTable : psTable;
