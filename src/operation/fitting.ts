// A worker that booted before its call may turn out to be wanted with another profile. Much of a profile can still be
// put on it. It can give tools up but gain none, because Pi's allowlist was fixed as it started.
import * as v from "valibot";
import { isMcpTool, mayDelegate, ResolvedConfig } from "./configuration.ts";

const FITTED_KEYS = [
  "model",
  "thinkingLevel",
  "tools",
  "excludedTools",
  "offeredTools",
  "withheldTools",
  "namedExtensions",
  "systemPrompt",
  "limits",
  "maxDepth",
] as const;

/** The part of its configuration that a worker can change until it has its task. */
export const Fitting = v.pick(ResolvedConfig, FITTED_KEYS);
export type Fitting = v.InferOutput<typeof Fitting>;

const Fixed = v.omit(ResolvedConfig, FITTED_KEYS);

/** Parsing drops the other keys, and puts these in one order. */
function isSameIn(part: v.GenericSchema, a: unknown, b: unknown): boolean {
  return JSON.stringify(v.parse(part, a)) === JSON.stringify(v.parse(part, b));
}

export function fittingOf(config: ResolvedConfig): Fitting {
  return v.parse(Fitting, config);
}

export function withFitting(config: ResolvedConfig, fitting: Fitting): ResolvedConfig {
  return { ...v.parse(Fixed, config), ...fitting };
}

export function isSameFitting(a: Fitting, b: Fitting): boolean {
  return isSameIn(Fitting, a, b);
}

function canSwitchModel(booted: ResolvedConfig, wanted: ResolvedConfig, isListed: boolean): boolean {
  if (booted.model.provider !== wanted.model.provider) return false;
  // Pi makes an unlisted model up as it starts, from its name and the thinking level.
  if (booted.model.id === wanted.model.id) return isListed || booted.thinkingLevel === wanted.thinkingLevel;
  // Pi changes to a model only once it has found its credentials, which an extension may still be fetching.
  return isListed && !wanted.providerFromExtension;
}

/** Whether a worker that was launched as `booted` can become `wanted`. `isListed`: Pi has the wanted model in its list. */
export function canRefit(booted: ResolvedConfig, wanted: ResolvedConfig, isListed: boolean): boolean {
  // A worktree, the means to delegate and MCP servers are all set up as the worker starts.
  if (booted.worktree || mayDelegate(booted) || mayDelegate(wanted)) return false;
  if (booted.offeredTools.some((name) => isMcpTool(name) && !wanted.offeredTools.includes(name))) return false;
  const hasTools = wanted.offeredTools.every((name) => booted.offeredTools.includes(name));
  return hasTools && canSwitchModel(booted, wanted, isListed) && isSameIn(Fixed, booted, wanted);
}
