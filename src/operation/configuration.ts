import * as v from "valibot";
import { GuardSettings, ModelName } from "./guard-settings.ts";

export const BUILT_IN_TOOLS = ["read", "write", "edit", "bash", "grep", "find", "ls"];
/** The tools that the worker extension adds whatever a profile allows. None of them changes a file. */
export const WORKER_TOOLS = ["ask_caller", "set_next_tool_timeout", "report_requirements"];

export const ThinkingLevel = v.picklist(["off", "minimal", "low", "medium", "high", "xhigh", "max"]);
export type ThinkingLevel = v.InferOutput<typeof ThinkingLevel>;

const positive = v.pipe(v.number(), v.gtValue(0));
export const Limits = v.strictObject({
  minutes: v.optional(v.pipe(positive, v.maxValue(10_080))),
  turns: v.optional(v.pipe(positive, v.integer())),
  costUsd: v.optional(positive),
});
export type Limits = v.InferOutput<typeof Limits>;

/** What the settings and the profile asked for, before the caller's own values filled the gaps. */
export const RequestedConfig = v.object({
  profile: v.optional(v.string()),
  model: v.optional(v.string()),
  thinkingLevel: v.optional(ThinkingLevel),
  tools: v.optional(v.array(v.string())),
  extensions: v.optional(v.array(v.string())),
  host: v.optional(v.string()),
  cwd: v.optional(v.string()),
});
export type RequestedConfig = v.InferOutput<typeof RequestedConfig>;

export const Worktree = v.object({ path: v.string(), branch: v.string(), base: v.string() });
export type Worktree = v.InferOutput<typeof Worktree>;

/** Everything that decides what a worker is. Two workers with equal values are interchangeable. */
export const ResolvedConfig = v.object({
  model: ModelName,
  providerFromExtension: v.boolean(),
  thinkingLevel: ThinkingLevel,
  /** An allowlist. Without it: the built-in tools and every tool of `extensions`. */
  tools: v.optional(v.array(v.string())),
  excludedTools: v.array(v.string()),
  extensions: v.array(v.string()),
  herdrIntegration: v.optional(v.string()),
  systemPrompt: v.optional(v.string()),
  host: v.picklist(["herdr", "embedded"]),
  cwd: v.string(),
  trusted: v.boolean(),
  session: v.picklist(["fresh", "fork", "ephemeral"]),
  worktree: v.optional(Worktree),
  limits: Limits,
  guards: GuardSettings,
  diligence: v.boolean(),
  maxDepth: v.number(),
  /** The operations whose workers led to this one, outermost first. */
  ancestors: v.array(v.string()),
});
export type ResolvedConfig = v.InferOutput<typeof ResolvedConfig>;

export const ObservedConfig = v.object({
  model: v.optional(ModelName),
  providerFromExtension: v.boolean(),
  thinkingLevel: v.string(),
  tools: v.array(v.string()),
  cwd: v.string(),
  trusted: v.boolean(),
  piVersion: v.string(),
});
export type ObservedConfig = v.InferOutput<typeof ObservedConfig>;

export function modelLabel(model: ModelName | undefined): string {
  return model ? `${model.provider}/${model.id}` : "none";
}

export function mayDelegate(config: ResolvedConfig): boolean {
  return config.ancestors.length + 1 < config.maxDepth;
}

export function missingProvider(provider: string): string {
  return `Provider "${provider}" comes from an extension that the worker does not load. Add its package to "extensions" in .pions.json.`;
}

/** How the worker differs from the configuration on record, if it does (invariant 11). */
export function findMismatch(resolved: ResolvedConfig, observed: ObservedConfig): string | undefined {
  if (resolved.providerFromExtension && !observed.providerFromExtension)
    return missingProvider(resolved.model.provider);
  const builtIn = (tools: readonly string[]): string =>
    BUILT_IN_TOOLS.filter((name) => tools.includes(name)).join(", ");
  const granted = (resolved.tools ?? BUILT_IN_TOOLS).filter((name) => !resolved.excludedTools.includes(name));
  const pairs = [
    ["model", modelLabel(resolved.model), modelLabel(observed.model)],
    ["thinking level", resolved.thinkingLevel, observed.thinkingLevel],
    ["folder", resolved.cwd, observed.cwd],
    ["built-in tools", builtIn(granted), builtIn(observed.tools)],
  ];
  const [what, wanted, found] = pairs.find((pair) => pair[1] !== pair[2]) ?? [];
  return (
    what && `The worker came up with ${what} "${found}" instead of "${wanted}", so it got no task. Check .pions.json.`
  );
}
