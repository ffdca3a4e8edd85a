// A model can write Pions' own files, so what they may grant or run is read only when a person starts or reloads Pi.

import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { asRefusal, Refusal } from "../base/refusal.ts";
import { NO_COMMANDS, type PinnedCommands, pinCommands } from "../config/commands.ts";
import type { Profile } from "../config/profile.ts";
import { DEFAULT_SETTINGS, loadSettings, type UserOnlySettings } from "../config/settings.ts";
import { isTrustedByPerson } from "../pi/trust.ts";

let userOnly: UserOnlySettings | Refusal | undefined;
/** By the session's folder, since `/resume` can change that. */
const commands = new Map<string, PinnedCommands>();

export function pinSettings(ctx: ExtensionContext, profiles: readonly Profile[], isReload: boolean): void {
  const agentFolder = getAgentDir();
  const orRefusal = <Value>(read: () => Value): Value | Refusal => {
    try {
      return read();
    } catch (error) {
      return new Refusal("invalid_config", `${asRefusal(error).message} Correct it, then run /reload.`);
    }
  };
  if (isReload || !userOnly) userOnly = orRefusal(() => loadSettings(agentFolder, undefined));
  if (commands.has(ctx.cwd) && !isReload) return;
  const project = ctx.isProjectTrusted() ? ctx.cwd : undefined;
  const pinned = orRefusal(() =>
    pinCommands(agentFolder, project, profiles, () => isTrustedByPerson(ctx, agentFolder)),
  );
  // Each call reports a project's broken file for itself, and works again once that is corrected.
  commands.set(ctx.cwd, pinned instanceof Refusal ? NO_COMMANDS : pinned);
}

export function pinnedSettings(cwd: string): { userOnly: UserOnlySettings; commands: PinnedCommands } {
  if (userOnly instanceof Refusal) throw userOnly;
  return { userOnly: userOnly ?? DEFAULT_SETTINGS, commands: commands.get(cwd) ?? NO_COMMANDS };
}
