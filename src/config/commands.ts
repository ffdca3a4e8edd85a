// The commands that configuration holds. A model can write those files, so they count as a person last loaded them,
// and a repository's only where a person really trusts it (invariant 15).
import { Refusal } from "../base/refusal.ts";
import type { Profile } from "./profile.ts";
import { loadSettings, projectFile } from "./settings.ts";
import { invalidConfig } from "./source.ts";

const GIVE_TRUST = "Read it, then trust the project with /trust and restart Pi, or start with --approve.";

export interface PinnedCommands {
  readonly setup?: string;
  /** The repository's file that has a `setup`, if nobody has trusted that repository. */
  readonly untrustedSetup?: string;
  /** Each profile's `check`, by the profile's path. One that lacks trust is `null`. */
  readonly checks: ReadonlyMap<string, string | null | undefined>;
}

export const NO_COMMANDS: PinnedCommands = { checks: new Map() };

/** Call it when a person starts or reloads Pi. Leave out the `cwd` of an untrusted project. */
export function pinCommands(
  agentFolder: string,
  cwd: string | undefined,
  profiles: readonly Profile[],
  isReallyTrusted: () => boolean,
): PinnedCommands {
  const checkOf = ({ check, origin }: Profile) => (check && origin === "project" && !isReallyTrusted() ? null : check);
  const checks = new Map(profiles.map((profile) => [profile.path, checkOf(profile)]));
  const { setup } = loadSettings(agentFolder, cwd);
  if (!setup || cwd === undefined || isReallyTrusted()) return { checks, setup };
  const isUsers = setup === loadSettings(agentFolder, undefined).setup;
  return isUsers ? { checks, setup } : { checks, untrustedSetup: projectFile(cwd) };
}

export function checkSetupTrusted({ untrustedSetup }: PinnedCommands): void {
  if (!untrustedSetup) return;
  throw new Refusal(
    "forbidden",
    `${untrustedSetup} has a "setup" command, and nobody has trusted this project. ${GIVE_TRUST}`,
  );
}

/** A profile's check as it was pinned. */
export function profileCheck(
  { commands: { checks } }: { commands: PinnedCommands },
  profile: Profile,
): string | undefined {
  const refuse = (problem: string): Refusal => invalidConfig(profile.path, profile.lineOf("check"), problem);
  const pinned = checks.get(profile.path);
  if (pinned === null) throw refuse(`It has a "check" command, and nobody has trusted this project. ${GIVE_TRUST}`);
  if (profile.check && pinned === undefined)
    throw refuse('Its "check" is new since Pi loaded. A person must look at it and then run /reload.');
  return pinned;
}
