import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { uptime } from "node:os";
import { codeOf } from "../base/refusal.ts";
import { once } from "./once.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

const GONE = ["ENOENT", "ESRCH"];
const GONE_OR_HIDDEN = [...GONE, "EACCES", "EPERM"];
const TICK_MS = 10;
const KERNEL_THREAD_FLAG = 0x200000;
const LISTENING_FLAGS = "00010000";

function unless<T>(codes: readonly string[], read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

function readProc(pid: number, file: string, absent = GONE_OR_HIDDEN): string {
  return unless(absent, () => readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? "";
}

function readStat(pid: number): { entry: ProcessEntry; isKernelThread: boolean } | undefined {
  const stat = readProc(pid, "stat", GONE);
  if (!stat) return undefined;
  // The name may itself hold spaces and brackets.
  const nameEnd = stat.lastIndexOf(")");
  const fields = stat.slice(nameEnd + 2).split(" ", 20);
  const entry = {
    pid,
    parentPid: Number(fields[1]),
    groupId: Number(fields[2]),
    sessionId: Number(fields[3]),
    hasTerminal: fields[4] !== "0",
    state: fields[0] ?? "",
    startTime: fields[19] ?? "",
    name: stat.slice(stat.indexOf("(") + 1, nameEnd),
  };
  return { entry, isKernelThread: (Number(fields[6]) & KERNEL_THREAD_FLAG) !== 0 };
}

function openFiles(pid: number): Map<number, string> {
  const files = new Map<number, string>();
  for (const descriptor of unless(GONE_OR_HIDDEN, () => readdirSync(`/proc/${pid}/fd`)) ?? []) {
    const file = unless(GONE_OR_HIDDEN, () => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
    if (file) files.set(Number(descriptor), file);
  }
  return files;
}

function listensLocally(pid: number): boolean {
  const held = new Set(openFiles(pid).values());
  const sockets = readProc(pid, "net/unix").split("\n");
  return sockets.some((line) => {
    const [, , , flags, , , inode] = line.split(/ +/);
    return flags === LISTENING_FLAGS && held.has(`socket:[${inode}]`);
  });
}

export const procTable: ProcessTable = {
  scope: once(() => ({
    bootId: readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim(),
    pidNamespace: readlinkSync("/proc/self/ns/pid"),
  })),
  entry: (pid) => readStat(pid)?.entry,
  entries() {
    const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
    const stats = pids.map((pid) => readStat(Number(pid)));
    return stats.flatMap((stat) => (stat && !stat.isKernelThread ? stat.entry : []));
  },
  list: async (name) => ({ entries: procTable.entries(), variableOf: procTable.variable(name) }),
  mayWriteToPipe: (pid) =>
    [1, 2].some((descriptor) => {
      try {
        return /^(pipe|socket):/.test(readlinkSync(`/proc/${pid}/fd/${descriptor}`));
      } catch (error) {
        return codeOf(error) !== "ENOENT";
      }
    }),
  pollMs: 1,
  trustsPidMs: 0,
  // Both the start time and the uptime count in ticks.
  startedByMs: (startTime) => Date.now() - uptime() * 1000 + (Number(startTime) + 2) * TICK_MS,
  variable(name) {
    const pattern = new RegExp(`(?:^|\0)${name}=([^\0]*)`);
    return (pid) => pattern.exec(readProc(pid, "environ"))?.[1];
  },
  commandLines: () => (pid) => readProc(pid, "cmdline").replaceAll("\0", " ").trim(),
  lockLimit: (pid) => /^Max file locks +(\S+)/m.exec(readProc(pid, "limits"))?.[1],
  openFiles,
  listensLocally,
};
