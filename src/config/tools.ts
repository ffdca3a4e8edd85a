import { BUILT_IN_TOOLS, type ResolvedConfig } from "../operation/configuration.ts";
import { type CallerTool, matchesTool } from "../pi/tools.ts";

type Wanted = Pick<ResolvedConfig, "tools" | "excludedTools" | "extensions" | "namedExtensions">;
type Offer = Pick<ResolvedConfig, "offeredTools" | "withheldTools">;

/** Watches need a person's session. */
const isDelegationTool = (name: string): boolean => name.startsWith("pions_") && name !== "pions_watch";

/** Agent files from elsewhere write `Read` or `Bash`. */
export function toolName(given: string): string {
  return BUILT_IN_TOOLS.find((name) => name === given.toLowerCase()) ?? given;
}

/** The names of the tools that a caller may hand on: its own, and those that the user's file grants. */
export function toolsToGive(known: readonly CallerTool[], grantTools: readonly string[]): string[] {
  const granted = grantTools.map((name) => toolName(name.trim()));
  const own = known.filter(({ name, isAvailable }) => isAvailable || matchesTool(granted, name));
  return [...new Set([...own.map(({ name }) => name), ...granted.filter((name) => !name.includes("*"))])];
}

/** Splits what a thread wants into what its caller has and what it lacks (invariant 14). */
export function offerTools(
  { tools, excludedTools, extensions, namedExtensions }: Wanted,
  known: readonly CallerTool[],
  givable: readonly string[],
  mayDelegate: boolean,
): Offer {
  // What a profile excludes, another package's tool might do for it: its subagent could write, for one.
  const isOpen = tools !== undefined || excludedTools.length === 0;
  const sources = extensions.filter((path) => namedExtensions?.includes(path) ?? isOpen);

  const isWanted = (name: string): boolean => {
    if (matchesTool(excludedTools, name)) return false;
    if (name.startsWith("pions_")) return mayDelegate && isDelegationTool(name);
    if (tools && !matchesTool(tools, name)) return false;
    const tool = known.find((candidate) => candidate.name === name);
    // Pi keeps no trace of a tool that its arguments exclude, so a granted one may come from anywhere.
    if (!tool) return tools !== undefined || (isOpen && namedExtensions === undefined);
    return tool.source === undefined || sources.includes(tool.source);
  };
  const offeredTools = givable.filter(isWanted);

  const fromNamed = known.filter(({ source }) => source !== undefined && namedExtensions?.includes(source));
  const expected = tools?.filter((name) => !name.includes("*")) ?? [
    ...BUILT_IN_TOOLS,
    ...fromNamed.map(({ name }) => name),
  ];
  const withheldTools = expected.filter((name) => !offeredTools.includes(name) && !matchesTool(excludedTools, name));
  return { offeredTools, withheldTools };
}
