import type { Limits, ThinkingLevel } from "../operation/configuration.ts";

/** What a profile says, in Pions' own terms, whichever tool's keys its file uses. */
export interface ProfileFields {
  readonly name?: string;
  readonly description?: string;
  readonly model?: string;
  readonly thinking?: ThinkingLevel;
  readonly tools?: string[];
  readonly excludeTools?: string[];
  readonly extensions?: string[];
  readonly skills?: string[];
  readonly check?: string;
  readonly cwd?: string;
  readonly ephemeral?: boolean;
  readonly context?: "fresh" | "fork";
  readonly worktree?: boolean;
  readonly limits?: Limits;
  readonly allowNestedSubagents?: boolean;
  /** Left out of the catalogue that the model chooses from. */
  readonly isUnlisted?: boolean;
}

/** What one key of a file means. */
export interface Reading extends ProfileFields {
  /** The key has no effect here, and would not have restricted the worker. */
  readonly isIgnored?: boolean;
  /** Says how the worker gets less than the key asks for. */
  readonly note?: string;
}

function both<T>(a: T | undefined, b: T | undefined, join: (a: T, b: T) => T): T | undefined {
  return a === undefined || b === undefined ? (a ?? b) : join(a, b);
}

const union = (a: string[], b: string[]): string[] => [...new Set([...a, ...b])];
const intersection = (a: string[], b: string[]): string[] => a.filter((name) => b.includes(name));

function tighterLimits(a: Limits, b: Limits): Limits {
  const tighter = { ...a };
  for (const unit of ["minutes", "turns", "costUsd"] as const) {
    const least = both(a[unit], b[unit], Math.min);
    // An undefined value would go over the configured limit.
    if (least !== undefined) tighter[unit] = least;
  }
  return tighter;
}

/** Where two keys speak of the same thing, the stricter holds, so their order in the file never matters. */
export function combineFields(a: ProfileFields, b: ProfileFields): ProfileFields {
  return {
    ...a,
    ...b,
    tools: both(a.tools, b.tools, intersection),
    excludeTools: both(a.excludeTools, b.excludeTools, union),
    extensions: both(a.extensions, b.extensions, intersection),
    skills: both(a.skills, b.skills, union),
    limits: both(a.limits, b.limits, tighterLimits),
    ephemeral: both(a.ephemeral, b.ephemeral, (x, y) => x || y),
    worktree: both(a.worktree, b.worktree, (x, y) => x || y),
    allowNestedSubagents: both(a.allowNestedSubagents, b.allowNestedSubagents, (x, y) => x && y),
  };
}
