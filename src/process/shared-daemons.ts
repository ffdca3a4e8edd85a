import { type DaemonKind, daemonKind } from "./daemon-kinds.ts";
import { withOffspring } from "./family.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

export interface Survey<Process> {
  /** What a stop takes. */
  readonly own: Process[];
  /** The daemons that others may be using. What runs under them is in neither list. */
  readonly spared: Process[];
}

/** Each of these variables of a terminal session has the pid of its server. */
const SERVER_PID_IN = { TMUX: /,(\d+),-?\d+$/, STY: /^(\d+)\./ };

/**
 * Sets apart the daemons that others may be using, and what was started through them. Those inherit a worker's marks
 * whoever asked for them. A process for which `isSettled` holds is the worker's, whatever it looks like now.
 */
export function setSharedApart(
  marked: readonly ProcessEntry[],
  table: ProcessTable,
  isSettled: (entry: ProcessEntry) => boolean = () => false,
): Survey<ProcessEntry> {
  const open = marked.filter((entry) => !isSettled(entry));
  if (open.length === 0) return { own: [...marked], spared: [] };
  const commandLineOf = table.commandLines();
  const parents = new Set([process.pid, ...marked.map(({ pid }) => pid)]);
  const detached = open.filter(({ hasTerminal, parentPid }) => !hasTerminal && !parents.has(parentPid));
  const daemons = new Map<ProcessEntry, DaemonKind>();
  for (const entry of open) {
    const isDetached = detached.includes(entry);
    const kind = daemonKind({ ...entry, commandLine: commandLineOf(entry.pid), isDetached }, table);
    if (kind) daemons.set(entry, kind);
  }
  const ofKind = (kind: DaemonKind): ProcessEntry[] => open.filter((entry) => daemons.get(entry) === kind);
  const inSessions = startedInSessions(ofKind("terminals"), open, table);
  const proxies = ofKind("ssh").flatMap((master) => proxiesOf(master, detached, table));
  const shared = withOffspring([...daemons.keys(), ...inSessions, ...proxies], open);
  return { own: marked.filter((entry) => !shared.has(entry)), spared: [...daemons.keys()] };
}

/** What was started in one of the servers' terminals, also if it has lost its parent since. */
function startedInSessions(servers: ProcessEntry[], entries: ProcessEntry[], table: ProcessTable): ProcessEntry[] {
  if (servers.length === 0) return [];
  const serverPids = new Set(servers.map(({ pid }) => pid));
  const inTerminals = [...withOffspring(servers, entries)].filter(({ hasTerminal }) => hasTerminal);
  const sessions = new Set(inTerminals.map(({ sessionId }) => sessionId));
  const byVariable = Object.entries(SERVER_PID_IN).flatMap(([name, pattern]) => {
    const valueOfProcess = table.variable(name);
    return entries.filter(({ pid }) => serverPids.has(Number(pattern.exec(valueOfProcess(pid) ?? "")?.[1])));
  });
  return [...entries.filter(({ sessionId }) => sessions.has(sessionId)), ...byVariable];
}

/**
 * An SSH master detaches after it has started its ProxyCommand or ProxyJump, which is then tied to it only by pipes.
 * The master also holds the input of its clients, but those are younger than it or have a parent.
 */
function proxiesOf(master: ProcessEntry, detached: ProcessEntry[], table: ProcessTable): ProcessEntry[] {
  const pipes = new Set([...table.openFiles(master.pid).values()].filter((file) => file.startsWith("pipe:")));
  const older = detached.filter(({ startTime }) => Number(startTime) < Number(master.startTime));
  return older.filter(({ pid }) => pipes.has(table.openFiles(pid).get(0) ?? ""));
}
