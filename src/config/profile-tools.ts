import * as v from "valibot";
import { Refusal } from "../base/refusal.ts";
import { BUILT_IN_TOOLS } from "../operation/configuration.ts";
import type { Reading } from "./profile-fields.ts";
import { cannotHonour, Flag, isSlipFor, reader, Strings } from "./profile-values.ts";

export const READING_TOOLS = ["read", "grep", "find", "ls"];

/** Pi's and Claude Code's names for the built-in tools, in lower case. Any other name must match exactly. */
const BUILT_IN_NAMES = new Map([
  ...BUILT_IN_TOOLS.map((name) => [name, name] as const),
  ["glob", "find"],
  ["multiedit", "edit"],
]);
const EVERY_TOOL = /^(\*|all|all tools|inherit)$/i;
/** Claude Code's tool that starts agents. A Pi extension has one of that name, whose agents no profile bounds. */
const STARTS_AGENTS = /^(Task|Agent)$/;
const MEANS_DELEGATION = /^(task|agent|subagents?)$/i;
/** Read as names, "all except bash" would give bash. */
const NEGATION = /^(except|excluding|but|no|not|without|-|!)$/i;

interface ToolEntry {
  readonly written: string;
  readonly name: string;
  /** It covers only some uses of the tool, as `Bash(git *)` does. */
  readonly isPartial: boolean;
}

function parseEntry(written: string): ToolEntry {
  const [, given = "", scope] = /^([^(]*)(\(.*)?$/s.exec(written) ?? [];
  const bare = given.trim();
  const name = BUILT_IN_NAMES.get(bare.toLowerCase()) ?? bare;
  return { written, name, isPartial: scope !== undefined && !/^\((\*\*?|\*?:\*)\)$/.test(scope) };
}

/** Commas and spaces part the names, except within parentheses. A parenthesis left open takes the rest. */
function parseEntries(given: string | string[] | null): ToolEntry[] {
  const items = [given ?? []].flat().map((item) => (EVERY_TOOL.test(item.trim()) ? "*" : item));
  const written = items.flatMap((item) => item.match(/[^\s,;(]+(?: *\((?:[^()]|\([^()]*\))*\)| *\(.*)?/gs) ?? []);
  return written.map(parseEntry);
}

function allow(entries: ToolEntry[]): Reading {
  if (entries.length === 1 && entries[0]?.written === "*") return {};
  const kept = entries.filter(({ name, isPartial }) => !isPartial && !STARTS_AGENTS.test(name));
  // Beside other names, `*` is the built-in tools: the others would be pointless if it were everything.
  const tools = [...new Set(kept.flatMap(({ name }) => (EVERY_TOOL.test(name) ? BUILT_IN_TOOLS : name)))];
  const lost = entries.filter(({ name }) => !tools.includes(name) && !EVERY_TOOL.test(name));
  if (lost.length === 0) return { tools };
  return { tools, note: [...new Set(lost.map(explainLoss))].join(" ") };
}

function explainLoss({ name }: ToolEntry): string {
  if (STARTS_AGENTS.test(name)) return `The worker gets no ${name}; "maxDepth" is what lets workers delegate.`;
  return `The worker gets no ${name}, because Pions cannot give only some uses of a tool.`;
}

/** A name that excludes nothing would leave the worker with the tool that its author meant to take away. */
function checkExclusion({ written, name, isPartial }: ToolEntry): void {
  // `Read(.env)` binds other tools too, and `ext:` and `mcp:` name groups that only their own extensions know.
  if ((isPartial && name !== "bash" && !MEANS_DELEGATION.test(name)) || /^(ext|mcp):/.test(name)) {
    throw cannotHonour(written);
  }
  // Too many real names are one letter from `ls`.
  const isSlip = BUILT_IN_TOOLS.some((tool) => tool !== "ls" && isSlipFor(tool, name.toLowerCase()));
  if (isSlip && !name.includes("*")) {
    const problem = `"${written}" is no tool, so it would exclude nothing.`;
    throw new Refusal("invalid_config", `${problem} The built-in ones are: ${BUILT_IN_TOOLS.join(", ")}.`);
  }
}

/** In Claude Code `mcp__server` is all of a server's tools, and a name keeps the hyphens that Pi replaces. */
function excludedNames({ name }: ToolEntry): string[] {
  if (!name.startsWith("mcp__")) return [name];
  const pattern = name.split("__").length === 2 ? `${name}__*` : name;
  return [name, pattern, pattern.replace(/[^\w*]/g, "_")];
}

function exclude(entries: ToolEntry[]): Reading {
  if (entries.length === 0) return {};
  entries.forEach(checkExclusion);
  const partial = entries.find(({ name, isPartial }) => isPartial && name === "bash");
  return {
    excludeTools: [...new Set(entries.flatMap(excludedNames))],
    allowNestedSubagents: entries.some(({ name }) => MEANS_DELEGATION.test(name)) ? false : undefined,
    note: partial && `The worker gets no bash, because Pions cannot take away just "${partial.written}".`,
  };
}

/** With nothing on the side that allows, the worker has its usual tools less the others. */
function allowAndExclude(allowed: ToolEntry[] | undefined, excluded: ToolEntry[]): Reading {
  const allowing = allowed ? allow(allowed) : {};
  const excluding = exclude(excluded);
  const note = [allowing.note, excluding.note].filter(Boolean).join(" ");
  return { ...allowing, ...excluding, note };
}

function fromSwitches(switches: Record<string, boolean>): Reading {
  const names = Object.keys(switches);
  const on = parseEntries(names.filter((name) => switches[name]));
  const off = parseEntries(names.filter((name) => !switches[name]));
  if (on.length === 0 && off.length > 0) return exclude(off);
  // With a list of what is on, `"*": false` is already said.
  const named = off.filter(({ name }) => name !== "*");
  return allowAndExclude(on, named);
}

/** As in Pi's `--tools`, `-write` takes a tool away. */
function fromList(entries: ToolEntry[]): Reading {
  const negation = entries.find(({ name }) => NEGATION.test(name));
  if (negation) {
    const problem = `A list of tools holds only names, not "${negation.written}".`;
    throw new Refusal("invalid_config", `${problem} Put those that the worker must not have in "excludeTools".`);
  }
  const isRemoval = ({ written }: ToolEntry): boolean => /^[-!]/.test(written);
  const removed = entries.filter(isRemoval).map(({ written }) => parseEntry(written.slice(1)));
  const listed = entries.filter((entry) => !isRemoval(entry));
  const isOnlyRemovals = removed.length > 0 && listed.length === 0;
  return allowAndExclude(isOnlyRemovals ? undefined : listed, removed);
}

const Switches = v.record(v.string(), Flag);
const Sides = v.pipe(v.strictObject({ allow: v.optional(Strings), deny: v.optional(Strings) }), v.minEntries(1));
const NAMES = "a list of tool names";

export const readTools = reader(v.union([Flag, Strings, Sides, Switches], NAMES), (given) => {
  if (typeof given === "boolean") return given ? {} : { tools: [] };
  if (v.is(Strings, given)) return fromList(parseEntries(given));
  if (!v.is(Sides, given)) return fromSwitches(given);
  const allowed = given.allow === undefined ? undefined : parseEntries(given.allow);
  return allowAndExclude(allowed, parseEntries(given.deny ?? null));
});

export const readExcludedTools = reader(v.union([Flag, Strings], NAMES), (given) => {
  if (typeof given === "boolean") return given ? { tools: [] } : {};
  return exclude(parseEntries(given));
});
