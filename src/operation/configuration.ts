import * as v from "valibot";

export const BUILT_IN_TOOLS = ["read", "write", "edit", "bash", "grep", "find", "ls"];
export const CHECK_TOOL = "run_task_check";
export const ANSWER_TOOL = "give_answer";
/** The tools that the worker extension adds whatever a profile allows. They give it no right of their own. */
export const WORKER_TOOLS = ["ask_caller", "set_next_tool_timeout", "report_requirements", CHECK_TOOL, ANSWER_TOOL];

/** These reach the resources of every MCP server. */
export const MCP_RESOURCE_TOOLS = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];

export function isMcpTool(name: string): boolean {
  return name.startsWith("mcp__") || MCP_RESOURCE_TOOLS.includes(name);
}

export const ThinkingLevel = v.picklist(["off", "minimal", "low", "medium", "high", "xhigh", "max"]);
export type ThinkingLevel = v.InferOutput<typeof ThinkingLevel>;

export const ModelName = v.object({ provider: v.string(), id: v.string() });
export type ModelName = v.InferOutput<typeof ModelName>;

const Limits = v.object({
  minutes: v.optional(v.number()),
  turns: v.optional(v.number()),
  costUsd: v.optional(v.number()),
});
export type Limits = v.InferOutput<typeof Limits>;

/** Each guard's settings under the names that they had then, so a later release neither rejects nor adds to them. */
const RecordedGuards = v.record(v.string(), v.record(v.string(), v.unknown()));
export type RecordedGuards = v.InferOutput<typeof RecordedGuards>;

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

/** `base` is the commit that the worktree was made at. */
export const Worktree = v.object({ path: v.string(), branch: v.string(), base: v.string() });
export type Worktree = v.InferOutput<typeof Worktree>;

/** What a worktree holds when its operation begins. Version 1 of the log has no such record. */
export const WorktreeStart = v.object({
  /** The top of the checkout that it stands for. */
  checkout: v.string(),
  /** Whether this operation makes it, or finds it as the last one left it. */
  isNew: v.boolean(),
  /** The operation whose work it holds. */
  from: v.optional(v.string()),
  /** That operation's worktree, if its work has changed which packages are installed. */
  packagesFrom: v.optional(v.string()),
  /** The checkout's own files, under all that workers wrote. This and the next three are git trees. */
  clean: v.string(),
  /** What Pi starts on. In a new worktree that is `clean`, so nothing that a worker wrote is loaded or set up. */
  found: v.string(),
  /** What the worker gets. */
  given: v.string(),
  measuredFrom: v.string(),
  /** The work as it was before the checkout's later changes were merged into it, which are then `measuredFrom`. */
  beforeCatchUp: v.optional(v.string()),
  /** The files that conflicted in that merge, or in one beneath this work. */
  conflicts: v.array(v.string()),
});
export type WorktreeStart = v.InferOutput<typeof WorktreeStart>;

export type Isolation = Worktree & WorktreeStart;

export function isolationOf({ worktree, worktreeStart }: ResolvedConfig): Isolation | undefined {
  return worktree && worktreeStart && { ...worktree, ...worktreeStart };
}

/** Everything that decides what a worker is. Two workers with equal values are interchangeable. */
export const ResolvedConfig = v.object({
  model: ModelName,
  providerFromExtension: v.boolean(),
  thinkingLevel: ThinkingLevel,
  /** The thread's own allowlist and exclusions. Each operation gets as much of that as its caller has. */
  tools: v.optional(v.array(v.string())),
  excludedTools: v.array(v.string()),
  /** What the worker may call, besides `WORKER_TOOLS`. */
  offeredTools: v.array(v.string()),
  /** What it would have been offered if its caller had it. */
  withheldTools: v.array(v.string()),
  /** What the worker loads, in order. */
  extensions: v.array(v.string()),
  /** The files that the configuration's `extensions` names. Only their tools are offered. */
  namedExtensions: v.optional(v.array(v.string())),
  /** The caller's own arguments that the worker gets too, such as `--no-context-files`. */
  piFlags: v.array(v.string()),
  /** The names of the extensions' flags that are passed on. Their values may be secret. */
  extensionFlags: v.array(v.string()),
  systemPrompt: v.optional(v.string()),
  host: v.string(),
  cwd: v.string(),
  trusted: v.boolean(),
  session: v.picklist(["fresh", "fork", "ephemeral"]),
  worktree: v.optional(Worktree),
  worktreeStart: v.optional(WorktreeStart),
  /** The checkouts that the worker must leave alone, since it or a worker above it has a worktree of them. */
  offLimits: v.optional(v.array(v.string())),
  /** The command that each new worktree gets, the children's too. */
  setup: v.optional(v.string()),
  limits: Limits,
  guards: RecordedGuards,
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

export function mayDelegate(config: Pick<ResolvedConfig, "ancestors" | "maxDepth">): boolean {
  return config.ancestors.length + 1 < config.maxDepth;
}

export function missingProvider(provider: string): string {
  return `Provider "${provider}" comes from an extension that the worker does not load. Take it out of "skipExtensions" in your pions.json, or name it in "extensions".`;
}

/** How the worker differs from the configuration on record, if it does (invariant 11). */
export function findMismatch(resolved: ResolvedConfig, observed: ObservedConfig): string | undefined {
  if (resolved.providerFromExtension && !observed.providerFromExtension)
    return missingProvider(resolved.model.provider);
  const surplus = observed.tools.find((name) => ![...resolved.offeredTools, ...WORKER_TOOLS].includes(name));
  if (surplus) return `The worker came up with the tool "${surplus}", which it was not offered, so it got no task.`;
  const pairs = [
    ["model", modelLabel(resolved.model), modelLabel(observed.model)],
    ["thinking level", resolved.thinkingLevel, observed.thinkingLevel],
    ["folder", resolved.cwd, observed.cwd],
  ];
  const [what, wanted, found] = pairs.find((pair) => pair[1] !== pair[2]) ?? [];
  return (
    what &&
    `The worker came up with ${what} "${found}" instead of "${wanted}", so it got no task. Check .pions.json, and whether an extension changes that.`
  );
}
