import { BUILT_IN_TOOLS, type Limits, type ResolvedConfig } from "../operation/configuration.ts";

const least = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);

function tighter(a: Limits, b: Limits): Limits {
  return { minutes: least(a.minutes, b.minutes), turns: least(a.turns, b.turns), costUsd: least(a.costUsd, b.costUsd) };
}

/** A configuration that a worker with `own` may give its child: no tool, extension, limit or depth beyond its own. */
export function narrow(child: ResolvedConfig, own: ResolvedConfig): ResolvedConfig {
  const allowed = own.tools;
  return {
    ...child,
    tools: allowed ? (child.tools?.filter((name) => allowed.includes(name)) ?? allowed) : child.tools,
    excludedTools: [...new Set([...child.excludedTools, ...own.excludedTools])],
    extensions: child.extensions.filter((path) => own.extensions.includes(path)),
    limits: tighter(child.limits, own.limits),
    maxDepth: Math.min(child.maxDepth, own.maxDepth),
  };
}

export function isWithin(other: ResolvedConfig, own: ResolvedConfig): boolean {
  const grants = ({ tools, excludedTools, extensions, limits }: ResolvedConfig): string =>
    JSON.stringify([tools, excludedTools, extensions, limits]);
  return grants(narrow(other, own)) === grants(narrow(other, other));
}

/** Agent files from elsewhere write `Read` or `Bash`. */
export function toolName(given: string): string {
  return BUILT_IN_TOOLS.find((name) => name === given.toLowerCase()) ?? given;
}
