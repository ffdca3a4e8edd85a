import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ToolInfo } from "@earendil-works/pi-coding-agent";
import { orLog } from "../base/diagnostics.ts";
import { BUILT_IN_TOOLS, WORKER_TOOLS } from "../operation/configuration.ts";
import { ownArguments, type PiArguments } from "./command.ts";

const DEFAULT_TOOLS = ["read", "bash", "edit", "write"];
const SEARCH_TOOLS = ["grep", "find", "ls"];
const EDIT_TOOLS = ["write", "edit"];
const CONNECT_WAIT_MS = 5000;

export interface CallerTool {
  readonly name: string;
  /** The extension that it comes from. Undefined for a tool with a built-in name, whoever provides it. */
  readonly source: string | undefined;
  /** Whether the caller's model could call it now. */
  readonly isAvailable: boolean;
}

/** As in Pi's `--tools`, a `*` stands for any characters. */
export function matchesTool(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => {
    if (!pattern.includes("*")) return pattern === name;
    const literals = pattern.split("*").map((part) => part.replace(/\W/g, "\\$&"));
    return new RegExp(`^${literals.join(".*")}$`).test(name);
  });
}

function withModifiers(tools: readonly string[], list: readonly string[] = []): string[] {
  const plain = list.filter((entry) => !/^[+-]/.test(entry));
  const selected = new Set(plain.length > 0 ? plain : tools);
  for (const entry of list) {
    if (entry.startsWith("+")) selected.add(entry.slice(1));
    if (entry.startsWith("-")) selected.delete(entry.slice(1));
  }
  return [...selected];
}

/** What the person's arguments and settings turned on, before any extension had a say. */
function chosenByPerson(args: PiArguments, defaultTools: readonly string[] | undefined): string[] {
  const isEmpty = args.noTools || args.noBuiltinTools || defaultTools?.length === 0;
  return withModifiers(isEmpty ? [] : withModifiers(DEFAULT_TOOLS, defaultTools), args.tools);
}

/** Every tool that this Pi knows of. With `isExact`, as in a worker, `read` does not stand for the search tools. */
export function callerTools(pi: ExtensionAPI, isExact: boolean): CallerTool[] {
  const args = ownArguments();
  const { defaultTools } = pi.getSettings();
  const all = pi.getAllTools();
  const active = new Set(pi.getActiveTools());
  const reachesUndeclared = all.some(({ name, reachesTools }) => reachesTools && active.has(name));
  const isCallable = ({ name, exposure }: ToolInfo): boolean =>
    active.has(name) || (reachesUndeclared && (exposure === "codemode" || exposure === "deferred"));
  const available = new Set(all.filter(isCallable).map(({ name }) => name));

  if (available.has("read") && !isExact) {
    const removed = [...(defaultTools ?? []), ...(args.tools ?? [])].filter((entry) => entry.startsWith("-"));
    const excluded = [...(args.excludeTools ?? []), ...removed.map((entry) => entry.slice(1))];
    for (const name of SEARCH_TOOLS) if (!matchesTool(excluded, name)) available.add(name);
  }

  // An extension that switches editing off, as plan mode does, also filters the shell by state that is in its memory.
  const chosen = chosenByPerson(args, defaultTools);
  const editing = all.filter(({ name }) => EDIT_TOOLS.includes(name));
  const isSwitchedOff = editing.some(({ name }) => matchesTool(chosen, name));
  if (isSwitchedOff && !editing.some(isCallable)) available.delete("bash");

  const builtIn = BUILT_IN_TOOLS.map((name) => ({ name, source: undefined }));
  const added = all
    .filter(({ name }) => !BUILT_IN_TOOLS.includes(name) && !WORKER_TOOLS.includes(name))
    .map(({ name, sourceInfo }) => ({ name, source: sourceInfo.path }));
  return [...builtIn, ...added].map((tool) => ({ ...tool, isAvailable: available.has(tool.name) }));
}

/**
 * For tools that are registered once Pi has started. Under `--tools`, each registration switches every listed tool on,
 * also those that an extension has switched off, as plan mode does.
 */
export function keepingToolsOff(pi: ExtensionAPI, register: () => void): void {
  const active = pi.getActiveTools();
  const off = pi.getAllTools().flatMap(({ name }) => (active.includes(name) ? [] : name));
  register();
  const now = pi.getActiveTools();
  if (now.some((name) => off.includes(name))) pi.setActiveTools(now.filter((name) => !off.includes(name)));
}

/** MCP servers connect after Pi's start, and their tools are unknown until then. */
export async function toolsKnown(pi: ExtensionAPI): Promise<void> {
  const connecting = pi.getPendingNamespaces().map(({ ready }) => ready);
  if (connecting.length === 0) return;
  await Promise.race([
    orLog("wait for an MCP server", Promise.all(connecting)),
    sleep(CONNECT_WAIT_MS, undefined, { ref: false }),
  ]);
}

/** The extension that has replaced Pi's own `bash`, as a sandbox does. */
export function bashReplacer(pi: ExtensionAPI): string | undefined {
  const source = pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo;
  return source?.source === "builtin" ? undefined : source?.path;
}
