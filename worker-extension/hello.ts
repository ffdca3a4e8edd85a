import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";
import type { ResolvedConfig } from "../src/operation/configuration.ts";
import { fittingOf } from "../src/operation/fitting.ts";
import { isFromExtension } from "../src/pi/models.ts";
import { ownIdentity } from "../src/process/identity.ts";
import { type Hello, PROTOCOL_VERSION } from "../src/protocol/messages.ts";

/** Who the worker is, and the configuration that it really came up with. */
export function helloOf(pi: ExtensionAPI, ctx: ExtensionContext, config: ResolvedConfig): Hello {
  const { model, modelRegistry, sessionManager } = ctx;
  return {
    type: "hello",
    protocol: PROTOCOL_VERSION,
    process: ownIdentity(),
    session: { id: sessionManager.getSessionId(), file: sessionManager.getSessionFile() },
    observed: {
      model: model && { provider: model.provider, id: model.id },
      providerFromExtension: model !== undefined && isFromExtension(modelRegistry, model),
      thinkingLevel: pi.getThinkingLevel(),
      tools: pi.getActiveTools(),
      cwd: ctx.cwd,
      trusted: ctx.isProjectTrusted(),
      piVersion: VERSION,
    },
    fitting: fittingOf(config),
  };
}
