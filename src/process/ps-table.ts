import { execFile, spawnSync } from "node:child_process";
import { codeOf, Refusal } from "../base/refusal.ts";
import { once } from "./once.ts";
import { isPidInUse } from "./pid.ts";
import type { Listing, ProcessEntry, ProcessTable } from "./table.ts";

const WHY_NEEDED =
  "Without it, Pions can neither tell a worker from another process nor prove that one has stopped. " +
  "A macOS sandbox refuses /bin/ps because it is setuid: start Pi outside the sandbox.";

const PS = "/bin/ps";
const OPTIONS = { env: { TZ: "UTC", LC_ALL: "C" }, encoding: "utf8", maxBuffer: 2 ** 28 } as const;
const COLUMNS = ["-o", "pid=,ppid=,pgid=,tty=,stat=,lstart=,ucomm="];
const ENVIRONMENTS = ["-A", "-E", "-ww", "-o", "pid=,command="];

function refusal(program: string, failure: string): Refusal {
  return new Refusal("unavailable", `Pions could not run ${program} (${failure}). ${WHY_NEEDED}`);
}

const linesOf = (output: string): string[] => output.split("\n").filter(Boolean);

function run(program: string, args: readonly string[]): string[] {
  const { error, stderr, stdout, signal } = spawnSync(program, args, OPTIONS);
  // `ps` exits with 1 and says nothing when no process matches, so the status alone is no failure.
  const failure = codeOf(error) ?? error?.message ?? signal ?? stderr.trim();
  if (failure) throw refusal(program, failure);
  return linesOf(stdout);
}

/** Only for a `ps` of all processes, since here any status but 0 is a failure. */
function psInBackground(args: readonly string[]): Promise<string[]> {
  return new Promise((resolve, reject) => {
    execFile(PS, args, OPTIONS, (error, stdout, stderr) => {
      const failure = stderr.trim() || error?.message;
      if (failure) reject(refusal(PS, failure));
      else resolve(linesOf(stdout));
    });
  });
}

function parseEntries(lines: readonly string[]): ProcessEntry[] {
  return lines.map((line) => {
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

function parseVariable(name: string, lines: readonly string[]): Listing["variableOf"] {
  const pattern = new RegExp(`^ *(\\d+) .* ${name}=(\\S*)`);
  const values = new Map(lines.map((line) => pattern.exec(line)).map((match) => [Number(match?.[1]), match?.[2]]));
  return (pid) => values.get(pid);
}

async function list(name: string): Promise<Listing> {
  const [rows, environments] = await Promise.all([psInBackground(["-A", ...COLUMNS]), psInBackground(ENVIRONMENTS)]);
  // A process that began between the two would pass for one without the variable.
  const seen = new Set(environments.map((line) => Number.parseInt(line, 10)));
  return {
    entries: parseEntries(rows).filter(({ pid }) => seen.has(pid)),
    variableOf: parseVariable(name, environments),
  };
}

export const psTable: ProcessTable = {
  scope: once(() => ({ bootId: run("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"]).join(""), pidNamespace: "" })),
  entry: (pid) => (isPidInUse(pid) ? parseEntries(run(PS, ["-p", String(pid), ...COLUMNS]))[0] : undefined),
  entries: () => parseEntries(run(PS, ["-A", ...COLUMNS])),
  list,
  mayWriteToPipe: () => true,
  pollMs: 25,
  trustsPidMs: 250,
  startedByMs: (startTime) => Date.parse(`${startTime} UTC`) + 1000,
  variable: (name) => parseVariable(name, run(PS, ENVIRONMENTS)),
  commandLines() {
    const found = run(PS, ["-A", "-ww", "-o", "pid=,command="]).map((line) => /^ *(\d+) (.*)/.exec(line));
    const lines = new Map(found.map((match) => [Number(match?.[1]), match?.[2]]));
    return (pid) => lines.get(pid)?.trim() ?? "";
  },
  lockLimit: () => undefined,
  openFiles: () => new Map(),
  listensLocally: () => false,
};
