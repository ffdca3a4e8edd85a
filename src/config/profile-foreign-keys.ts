import * as v from "valibot";
import type { Reading } from "./profile-fields.ts";
import { readSkills } from "./profile-own-keys.ts";
import { READING_TOOLS, readExcludedTools, readTools } from "./profile-tools.ts";
import {
  Count,
  cannotHonour,
  Flag,
  FlagOrNames,
  foldKey,
  type KeyReader,
  keyword,
  reader,
  Text,
} from "./profile-values.ts";

export const READ_ONLY: Reading = { tools: READING_TOOLS };
const NO_NESTING: Reading = { allowNestedSubagents: false };
const NO_EXTENSION_TOOLS: Reading = { extensions: [] };

const MINUTE_MS = 60_000;
const WEEK_MS = 7 * 24 * 60 * MINUTE_MS;
/** These only say when Claude Code asks a person. In a worker, the caller's gates decide that. */
const OPEN_MODES = ["default", "acceptedits", "auto", "bypasspermissions"];

const Isolation = v.union([keyword(v.literal("worktree")), Flag], '"worktree" or "off"');

const whenTrue = (reading: Reading): KeyReader => reader(Flag, (isSet) => (isSet ? reading : {}));
const whenFalse = (reading: Reading): KeyReader => reader(Flag, (isSet) => (isSet ? {} : reading));

/** Other tools write 0 for no limit. */
const turnLimit = (turns: number): Reading => (turns > 0 ? { limits: { turns } } : {});

const readTimeout = reader(v.pipe(Count, v.maxValue(WEEK_MS)), (timeoutMs) =>
  timeoutMs > 0 ? { limits: { minutes: timeoutMs / MINUTE_MS } } : {},
);

function withoutNesting(key: string): Reading {
  return { ...NO_NESTING, note: `The worker cannot delegate, because Pions cannot bound that by "${key}".` };
}

const readAllowedAgents = reader(FlagOrNames, (given, key) => {
  if (typeof given === "boolean") return given ? {} : NO_NESTING;
  if (given.includes("*") || given.includes("all")) return {};
  return given.length === 0 ? NO_NESTING : withoutNesting(key);
});

/** The keys of Claude Code and of Pi's other subagent extensions that Pions can say in its own terms. */
export const FOREIGN_KEYS: Record<string, KeyReader> = {
  allowedTools: readTools,
  disallowedTools: readExcludedTools,
  denyTools: readExcludedTools,
  readOnly: whenTrue(READ_ONLY),
  permissionMode: reader(Text, (mode, key) => {
    if (["plan", "readonly"].includes(foldKey(mode))) return READ_ONLY;
    if (OPEN_MODES.includes(foldKey(mode))) return { isIgnored: true };
    throw cannotHonour(`${key}: ${mode}`);
  }),

  maxTurns: reader(Count, turnLimit),
  turnBudget: reader(v.object({ maxTurns: Count }), ({ maxTurns }) => turnLimit(maxTurns)),
  timeoutMs: readTimeout,
  maxRuntimeMs: readTimeout,

  // The worker itself is at depth 1.
  maxSubagentDepth: reader(Count, (depth, key) => (depth <= 1 ? NO_NESTING : withoutNesting(key))),
  spawning: readAllowedAgents,
  allowedAgents: readAllowedAgents,
  allowedSubagents: readAllowedAgents,

  isolated: whenTrue(NO_EXTENSION_TOOLS),
  excludeExtensions: reader(FlagOrNames, (given, key) => {
    if (given === false || (given !== true && given.length === 0)) return {};
    const note = `The worker gets no extension's tools, because Pions has no "${key}". Name those it needs in "extensions" instead.`;
    return { ...NO_EXTENSION_TOOLS, note };
  }),

  isolation: reader(Isolation, (given) => (given ? { worktree: true } : {})),
  noSession: whenTrue({ ephemeral: true }),
  persistSession: whenFalse({ ephemeral: true }),
  skill: readSkills,
  disableModelInvocation: whenTrue({ isUnlisted: true }),
};
