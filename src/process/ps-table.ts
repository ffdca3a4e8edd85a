import { spawnSync } from "node:child_process";
import { codeOf, Refusal } from "../base/refusal.ts";
import { once } from "./once.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

const WHY_NEEDED =
  "Without it, Pions can neither tell a worker from another process nor prove that one has stopped. " +
  "A macOS sandbox refuses /bin/ps because it is setuid: start Pi outside the sandbox.";

function run(program: string, args: readonly string[]): string[] {
  const env = { TZ: "UTC", LC_ALL: "C" };
  const { error, stderr, stdout, signal } = spawnSync(program, args, { env, encoding: "utf8", maxBuffer: 2 ** 28 });
  // `ps` exits with 1 and says nothing when no process matches, so the status alone is no failure.
  const failure = codeOf(error) ?? error?.message ?? signal ?? stderr.trim();
  if (failure) throw new Refusal("unavailable", `Pions could not run ${program} (${failure}). ${WHY_NEEDED}`);
  return stdout.split("\n").filter(Boolean);
}

function ps(selection: readonly string[]): ProcessEntry[] {
  return run("/bin/ps", [...selection, "-o", "pid=,ppid=,pgid=,tty=,stat=,lstart=,ucomm="]).map((line) => {
    const [pid, parentPid, groupId, terminal = "?", state = "", ...rest] = line.trim().split(/\s+/);
    return {
      pid: Number(pid),
      parentPid: Number(parentPid),
      groupId: Number(groupId),
      sessionId: Number(groupId),
      hasTerminal: !terminal.startsWith("?"),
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
  commandLines() {
    const found = run("/bin/ps", ["-A", "-ww", "-o", "pid=,command="]).map((line) => /^ *(\d+) (.*)/.exec(line));
    const lines = new Map(found.map((match) => [Number(match?.[1]), match?.[2]]));
    return (pid) => lines.get(pid)?.trim() ?? "";
  },
  lockLimit: () => undefined,
  openFiles: () => new Map(),
  listensLocally: () => false,
};
