import {
  BUILT_IN_TOOLS,
  mayDelegate,
  modelLabel,
  type ResolvedConfig,
  WORKER_TOOLS,
} from "../operation/configuration.ts";
import { WORKER_EXTENSION } from "../process/programs.ts";

export function piArguments(config: ResolvedConfig, sessionFile: string): string[] {
  // The worker extension goes last, so that every other one has had its `session_shutdown` when it exits.
  const extensions = [config.herdrIntegration ?? [], config.extensions, WORKER_EXTENSION].flat();
  const tools = config.tools
    ? [...config.tools, ...WORKER_TOOLS, ...(mayDelegate(config) ? ["pions_*"] : [])]
    : BUILT_IN_TOOLS.map((name) => `+${name}`);
  return [
    "--no-extensions",
    ...extensions.flatMap((path) => ["--extension", path]),
    ...["--provider", config.model.provider, "--model", modelLabel(config.model), "--thinking", config.thinkingLevel],
    ...["--tools", tools.join(",")],
    ...(config.excludedTools.length > 0 ? ["--exclude-tools", config.excludedTools.join(",")] : []),
    ...(config.session === "ephemeral" ? ["--no-session"] : ["--session", sessionFile]),
    config.trusted ? "--approve" : "--no-approve",
  ];
}
