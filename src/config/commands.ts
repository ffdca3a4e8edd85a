// The commands that configuration holds. A model can write those files, so they count as a person last loaded them,
// and a repository's only where a person really trusts it (invariant 15).
import { Refusal } from "../base/refusal.ts";
import { loadSettings, projectFile } from "./settings.ts";

export interface PinnedCommand {
  readonly command: string;
  /** The repository's file that it comes from, if nobody has trusted that repository. */
  readonly untrustedSource?: string;
}

export interface PinnedCommands {
  readonly setup?: PinnedCommand;
}

/** Call it when a person starts or reloads Pi. Throws for settings that cannot be read. */
export function pinCommands(
  agentFolder: string,
  cwd: string | undefined,
  isReallyTrusted: () => boolean,
): PinnedCommands {
  const { setup } = loadSettings(agentFolder, cwd);
  if (!setup) return {};
  const isUsers = cwd === undefined || setup === loadSettings(agentFolder, undefined).setup;
  const untrustedSource = isUsers || isReallyTrusted() ? undefined : projectFile(cwd);
  return { setup: { command: setup, untrustedSource } };
}

export function trustedSetup({ setup }: PinnedCommands): string | undefined {
  return setup?.untrustedSource ? undefined : setup?.command;
}

export function checkTrusted(pinned: PinnedCommand | undefined, key: "setup" | "check"): void {
  if (!pinned?.untrustedSource) return;
  const next = "Read it, then trust the project with /trust and restart Pi, or start with --approve.";
  throw new Refusal(
    "forbidden",
    `${pinned.untrustedSource} has a "${key}" command, and nobody has trusted this project. ${next}`,
  );
}
