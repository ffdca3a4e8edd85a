import { modelLabel, type ResolvedConfig, WORKER_TOOLS } from "../operation/configuration.ts";
import { MAX_MARKERS, markerPath, WORKER_FIRST, WORKER_LAST } from "../process/programs.ts";

export const MCP_EXTENSION = "builtin:mcp";

/** Pi leaves MCP tools out of an allowlist's reach until one entry has this prefix. Alone, it matches no tool. */
const FILTER_MCP_TOOLS = "mcp__";

/** The extensions that come from files. A marker is loaded before each, to tell which one a start is stuck in. */
export function markedExtensions(config: ResolvedConfig): string[] {
  return config.extensions.filter((path) => !path.startsWith("builtin:")).slice(0, MAX_MARKERS);
}

/** Pions comes first to check the others and see their dialogs, and last to have the last word on each event. */
function loadOrder(config: ResolvedConfig): string[] {
  const marked = markedExtensions(config);
  // The worker extension sets MCP up itself, with only the servers whose tools are offered.
  const inherited = config.extensions
    .filter((path) => path !== MCP_EXTENSION)
    .flatMap((path) => (marked.includes(path) ? [markerPath(marked.indexOf(path)), path] : [path]));
  return [WORKER_FIRST, ...inherited, WORKER_LAST];
}

export function workerArguments(config: ResolvedConfig, sessionFile: string): string[] {
  return [
    "--offline",
    "--no-extensions",
    ...loadOrder(config).flatMap((path) => ["--extension", path]),
    ...config.piFlags,
    ...["--provider", config.model.provider, "--model", modelLabel(config.model), "--thinking", config.thinkingLevel],
    ...["--tools", [...config.offeredTools, ...WORKER_TOOLS, FILTER_MCP_TOOLS].join(",")],
    ...(config.session === "ephemeral" ? ["--no-session"] : ["--session", sessionFile]),
    config.trusted ? "--approve" : "--no-approve",
  ];
}
