import { readFileSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matches } from "../src/base/digest.ts";
import { oneLine } from "../src/base/plain.ts";
import { messageOf } from "../src/base/refusal.ts";
import { workspaceLabel } from "../src/hosts/host.ts";
import { type Cause, causeOf } from "../src/operation/events.ts";
import type { Start } from "../src/protocol/messages.ts";
import type { Assignment } from "./assignment.ts";

/** Without a key Pi begins no run and reports nothing. Asking for a key in an unset variable throws. */
async function hasCredentials({ model, modelRegistry }: ExtensionContext): Promise<boolean> {
  if (!model) return false;
  return modelRegistry.getProviderAuth(model.provider).then(Boolean, () => false);
}

/** Hands the task to Pi. Gives the cause if that cannot be done. */
export async function giveTask(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  { folder, config }: Assignment,
  start: Start,
  getReady: () => Promise<Cause | undefined> | undefined,
): Promise<Cause | undefined> {
  try {
    const { model, modelRegistry } = ctx;
    const task = readFileSync(folder.file("task"));
    if (!matches(task, start.task)) {
      return causeOf("corrupt", "The task file is not the one on record, so the worker did not run it.");
    }
    if (model?.id !== config.model.id || pi.getThinkingLevel() !== config.thinkingLevel) {
      return causeOf("invalid_config", "The worker's model was changed before it had its task. Ask again.");
    }
    if (!modelRegistry.hasConfiguredAuth(model) && !(await hasCredentials(ctx))) {
      const next = "Use /login or export its API key.";
      return causeOf("no_credentials", `The worker has no credentials for provider "${model.provider}". ${next}`);
    }
    const obstacle = await getReady();
    if (obstacle) return obstacle;
    if (start.name || !pi.getSessionName()) pi.setSessionName(oneLine(start.name ?? workspaceLabel(folder.id), 300));
    pi.sendUserMessage(task.toString());
    return undefined;
  } catch (error) {
    return causeOf("launch_failed", `The worker could not begin: ${messageOf(error)}`);
  }
}
