import type { ProcessEntry, ProcessTable } from "./table.ts";

export type DaemonKind = "terminals" | "ssh" | "build";

export interface Candidate extends ProcessEntry {
  readonly commandLine: string;
  /** It has no controlling terminal, and its parent is none of the worker's processes. */
  readonly isDetached: boolean;
}

/** For where open files cannot be read, as on macOS or of a setgid `screen`, and for a server with no session yet. */
const TERMINAL_SERVER_NAME = /^(tmux|tmux: server|screen(-[\d.]+)?|zellij|dtach|abduco|herdr|mosh-server)$/i;
const TERMINAL_MASTER = /^\/dev\/(pts\/)?ptmx$/;
const SSH_MASTER_COMMAND = /\[mux\]$| -[46AaCfgNnqTtvXxY]*M| -o ?ControlMaster[= ]yes/;

/** Some of these stay children of the client that started them, so only the command line tells them from it. */
const BUILD_DAEMONS: readonly { readonly name: RegExp; readonly commandLine: RegExp }[] = [
  { name: /^java$/, commandLine: /\.(GradleDaemon|KotlinCompileDaemon|BloopServer)\b| org\.mvndaemon\./ },
  { name: /^(java|bazel)/, commandLine: /^bazel\(|\/A-server\.jar / },
  { name: /^sccache$/, commandLine: /^(\/.*\/)?sccache$/ },
  { name: /^watchman$/, commandLine: / --foreground\b/ },
  { name: /^turbo$/, commandLine: /turbo( --skip-infer)? daemon( --|$)/ },
  { name: /^node|MainThread$/, commandLine: /\/nx\/(dist\/)?src\/daemon\/server\/start\.js$/ },
  { name: /^buck2/, commandLine: /^buck2d\b/ },
  { name: /^(pantsd|python)/i, commandLine: /^pantsd \[/ },
  { name: /^(dotnet|VBCSCompiler)$/, commandLine: /VBCSCompiler(\.dll)? -pipename:|MSBuild\.dll .*\/nodemode:/ },
  { name: /^adb$/, commandLine: / fork-server server\b/ },
];

/** What kind of daemon that others may be using a process is, if any. */
export function daemonKind(candidate: Candidate, table: ProcessTable): DaemonKind | undefined {
  const { pid, name, commandLine, isDetached } = candidate;
  if (BUILD_DAEMONS.some((daemon) => daemon.name.test(name) && daemon.commandLine.test(commandLine))) return "build";
  if (!isDetached) return undefined;
  // An older watchman forks its server, which keeps the command line of the client.
  if (name === "watchman") return "build";
  if (name === "ssh") return SSH_MASTER_COMMAND.test(commandLine) || servesOthers(pid, table) ? "ssh" : undefined;
  if (TERMINAL_SERVER_NAME.test(name)) return "terminals";
  return holdsTerminal(pid, table) && servesOthers(pid, table) ? "terminals" : undefined;
}

function holdsTerminal(pid: number, table: ProcessTable): boolean {
  return [...table.openFiles(pid).values()].some((file) => TERMINAL_MASTER.test(file));
}

/**
 * A command that was only orphaned, by `&` or by its worker's death, has no socket through which others could use it,
 * or still writes to the worker's pipes.
 */
function servesOthers(pid: number, table: ProcessTable): boolean {
  return !table.mayWriteToPipe(pid) && table.listensLocally(pid);
}
