import type { Extension, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { MCP_EXTENSION } from "./arguments.ts";

/**
 * Pi waits for the MCP servers whose tools it declares to the model only when a prompt comes, and has no other way
 * to say that they are still connecting. This runs that one step of its MCP support, for a Pi that gets no prompt.
 */
export async function directServersConnected(loaded: readonly Extension[], ctx: ExtensionContext): Promise<void> {
  const mcp = loaded.find(({ resolvedPath }) => resolvedPath === MCP_EXTENSION);
  const event = { type: "before_agent_start", systemPromptOptions: { sections: {} } };
  for (const handler of mcp?.handlers.get(event.type) ?? []) await handler(event, ctx);
}
