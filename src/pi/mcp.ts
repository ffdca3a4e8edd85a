import { join } from "node:path";
import {
  createMcpExtension,
  type ExtensionAPI,
  type McpServerConfig,
  type McpServerEntry,
} from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { readIfPresent } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { MCP_RESOURCE_TOOLS } from "../operation/configuration.ts";
import type { Pins } from "../store/launch-files.ts";

/** The caller's Pi has checked these entries: a server whose tools it has is one that it could start. */
const ServerConfig = v.custom<McpServerConfig>((value) => typeof value === "object" && value !== null);
const McpFile = v.object({ mcpServers: v.record(v.string(), ServerConfig) });

function serversIn(source: string, scope: "global" | "project"): McpServerEntry[] {
  const text = new TextDecoder().decode(readIfPresent(source)).replaceAll('"codemode-deferred"', '"codemode"');
  const servers = Object.entries(parseAs(McpFile, text)?.mcpServers ?? {});
  return servers.map(([name, config]) => ({ name, config, source, scope }));
}

/** The caller's servers, merged as Pi's docs/mcp.md says. */
function callersServers({ agentFolder, project }: Pins): McpServerEntry[] {
  const servers = new Map(serversIn(join(agentFolder, "mcp.json"), "global").map((entry) => [entry.name, entry]));
  for (const entry of project === undefined ? [] : serversIn(join(project, ".pi", "mcp.json"), "project")) {
    const isWhole = "command" in entry.config || "url" in entry.config;
    const base = servers.get(entry.name);
    if (isWhole && !("auth" in entry.config)) servers.set(entry.name, entry);
    if (isWhole || !base) continue;
    const { enabled, exposure, toolExposure } = { ...base.config, ...entry.config };
    servers.set(entry.name, { ...base, config: { ...base.config, enabled, exposure, toolExposure } });
  }
  return [...servers.values()];
}

/** Pi's own MCP support, for only those servers of which a tool is offered. */
export async function installMcp(pi: ExtensionAPI, pins: Pins, offeredTools: readonly string[]): Promise<void> {
  const serverTools = offeredTools.filter((tool) => tool.startsWith("mcp__"));
  const isForResources = serverTools.length === 0 && MCP_RESOURCE_TOOLS.some((tool) => offeredTools.includes(tool));
  if (serverTools.length === 0 && !isForResources) return;
  const isWanted = (server: string): boolean =>
    isForResources || serverTools.some((tool) => tool.startsWith(`mcp__${server.replace(/\W/g, "_")}__`));

  const loadConfig = () => {
    const configured = callersServers(pins);
    // An entry of the same name is the only way to hold back a server that another extension has registered.
    const registered = pi
      .getMcpServers()
      .filter(({ name }) => !isWanted(name) && !configured.some((entry) => entry.name === name))
      .map(({ name, config, extensionPath }) => ({ name, config, source: extensionPath }));
    const servers = [...configured, ...registered].map((entry) =>
      isWanted(entry.name) ? entry : { ...entry, config: { ...entry.config, enabled: false } },
    );
    return { servers, errors: [] };
  };
  await createMcpExtension({ loadConfig })(pi);
}
