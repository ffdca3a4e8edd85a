import * as v from "valibot";
import { Refusal } from "../base/refusal.ts";
import type { Reading } from "./profile-fields.ts";
import { FOREIGN_KEYS, READ_ONLY } from "./profile-foreign-keys.ts";
import { OWN_KEYS } from "./profile-own-keys.ts";
import { cannotHonour, Flag, foldKey, isSlipFor, reader } from "./profile-values.ts";

/** The value of each key that turns a profile off. */
const OFF_SWITCHES = new Map([
  ["enabled", false],
  ["disabled", true],
  ["disable", true],
]);

const READERS = new Map([
  ...Object.entries({ ...OWN_KEYS, ...FOREIGN_KEYS }).map(([key, read]) => [foldKey(key), read] as const),
  // `isOffSwitch` acts on these. Reading them only checks the value.
  ...[...OFF_SWITCHES.keys()].map((key) => [key, reader(Flag, () => ({}))] as const),
]);

/** A slip in one of these would leave the worker with more than its author meant. */
const RESTRICTING_KEYS = [
  ...["tools", "excludeTools", "extensions", "limits", "worktree", "ephemeral", "check"],
  ...["readOnly", "maxTurns", "isolation", "enabled"],
];

/** Every extension invents keys, so one that confines an agent is known by a word in its name. */
const RESTRICTING_WORDS = new Set([
  ...["tool", "tools", "toolset", "permission", "permissions", "hooks", "sandbox", "launcher", "runner", "machine"],
  ...["allowed", "allowlist", "whitelist", "deny", "denied", "denylist", "disallowed", "blacklist", "blocked"],
  ...["forbidden", "restrict", "restricted", "restrictions", "budget", "timeout", "limit", "max"],
]);

function soundsRestricting(key: string): boolean {
  const words = key.split(/[-_ .]|(?<=[a-z])(?=[A-Z])/);
  return words.some((word) => RESTRICTING_WORDS.has(word.toLowerCase()));
}

/** As in `capabilities: { tools: [read] }`. */
function holdsRestriction(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.keys(value).some((key) => /tools$|^permissions?$|^readonly$/.test(foldKey(key)));
}

function readUnknownKey(key: string, value: unknown): Reading {
  const meant = RESTRICTING_KEYS.find((name) => isSlipFor(foldKey(name), foldKey(key)));
  if (meant) throw new Refusal("invalid_config", `Unknown key "${key}". Did you mean "${meant}"?`);
  const isRestricting = soundsRestricting(key) || holdsRestriction(value);
  const saysReadOnly = typeof value === "string" && foldKey(value) === "readonly";
  if (saysReadOnly && (isRestricting || ["mode", "access"].includes(foldKey(key)))) return READ_ONLY;
  // `sandbox: false` lifts a restriction, and `allowBash: false` is one.
  const isForbidding = /^(allow|can)(?![a-z])/.test(key) && value === false;
  if (isForbidding || (isRestricting && value !== false)) throw cannotHonour(key);
  return { isIgnored: true };
}

/** Throws a Refusal when the key turns the profile off. */
export function readKey(key: string, value: unknown): Reading {
  const read = READERS.get(foldKey(key)) ?? readUnknownKey;
  return read(key, value);
}

export function isOffSwitch(key: string, value: unknown): boolean {
  const flag = v.safeParse(Flag, value);
  return flag.success && flag.output === OFF_SWITCHES.get(foldKey(key));
}

/** Whether Pions would act on a key of this name, or refuse it. */
export function isMeaningfulKey(key: string): boolean {
  return READERS.has(foldKey(key)) || soundsRestricting(key);
}
