import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { orLog } from "../src/base/diagnostics.ts";
import { keepingToolsOff } from "../src/pi/tools.ts";
import type { Assignment } from "./assignment.ts";
import { helloOf } from "./hello.ts";

/** A tool that is only switched off could be switched on again by any extension. Pi never calls a hidden one. */
function withdrawTools(pi: ExtensionAPI, { bootConfig, config }: Assignment): void {
  const withdrawn = bootConfig.offeredTools.filter((name) => !config.offeredTools.includes(name));
  const description = "Not offered to this worker.";
  const execute = (): Promise<never> => Promise.reject(new Error(description));
  keepingToolsOff(pi, () => {
    for (const name of withdrawn)
      pi.registerTool({ name, label: name, description, parameters: Type.Object({}), exposure: "hidden", execute });
  });
}

async function refit(pi: ExtensionAPI, ctx: ExtensionContext, assignment: Assignment): Promise<void> {
  const { model, thinkingLevel } = assignment.config;
  withdrawTools(pi, assignment);
  const other = ctx.model?.id !== model.id && ctx.modelRegistry.find(model.provider, model.id);
  if (other) await pi.setModel(other);
  pi.setThinkingLevel(thinkingLevel);
}

/** Puts another profile on a worker that has booted. Install it first: of two tools of a name, Pi takes the earlier. */
export function installRefit(pi: ExtensionAPI, assignment: Assignment): void {
  pi.on("session_start", (_event, ctx) => {
    const refitAndSayHello = async (): Promise<void> => {
      // The owner holds the hello against its record, and so finds whatever did not take.
      await orLog("take on a profile", refit(pi, ctx, assignment));
      assignment.introduce(helloOf(pi, ctx, assignment.config));
    };
    assignment.events.removeAllListeners("refit").once("refit", refitAndSayHello);
    // A reload brings back every tool that Pi started with.
    withdrawTools(pi, assignment);
  });
}
