import type { Api, Model } from "@earendil-works/pi-ai";
import type { ModelRegistry } from "@earendil-works/pi-coding-agent";
import type { Environment } from "../base/environment.ts";
import { Refusal } from "../base/refusal.ts";
import type { ResolvedConfig, ThinkingLevel } from "../operation/configuration.ts";
import { findChange, withCode } from "../pi/pins.ts";
import { type LoadedExtension, type PiSetup, SDK_VARIABLE } from "../pi/setup.ts";
import type { KnownSkill } from "../pi/skills.ts";
import type { CallerTool } from "../pi/tools.ts";
import type { Pins } from "../store/launch-files.ts";
import type { RepositoryStore } from "../store/layout.ts";
import type { PinnedCommands } from "./commands.ts";
import { inheritedExtensions } from "./extensions.ts";
import type { Profiles } from "./profiles.ts";
import type { Settings, UserOnlySettings } from "./settings.ts";
import { toolsToGive } from "./tools.ts";

/** The operation that a Pi is itself the worker of. */
export interface OwnOperation {
  readonly id: string;
  readonly config: ResolvedConfig;
}

/** Whoever delegates, as of one call. */
export interface Caller {
  readonly cwd: string;
  /** False only for a worker in a folder other than its own caller's. */
  readonly isFolderTrusted: boolean;
  readonly store: RepositoryStore;
  readonly agentFolder: string;
  readonly environment: Environment;
  /** The command that starts its Pi. */
  readonly piCommand: readonly string[];
  readonly registry: ModelRegistry;
  readonly model: Model<Api> | undefined;
  readonly thinkingLevel: ThinkingLevel;
  readonly own: OwnOperation | undefined;
  readonly setup: PiSetup;
  readonly tools: readonly CallerTool[];
  readonly settings: Settings;
  /** As of Pi's start or last reload. */
  readonly userOnly: UserOnlySettings;
  readonly commands: PinnedCommands;
  profiles(): Profiles;
  skills(): KnownSkill[];
  /** Writes its conversation to a new session file, for a worker that starts from it. */
  copyConversation(path: string, cwd: string): void;
}

export function loadedBy({ setup }: Caller): readonly LoadedExtension[] {
  if (setup.extensions) return setup.extensions;
  throw new Refusal(
    "invalid_config",
    `Pions cannot see what guards this program's Pi, so a worker might be freer than it. Set ${SDK_VARIABLE} to a JSON array of the extensions that workers must load.`,
  );
}

/** What a worker of this caller would load. */
export function extensionsFor(caller: Caller, namedExtensions: readonly string[] | undefined): string[] {
  const loaded = loadedBy(caller);
  // What a worker has loaded is already what the user's file lets workers have.
  if (caller.own) return loaded.map(({ path }) => path);
  return inheritedExtensions(loaded, namedExtensions, caller.userOnly, caller.agentFolder);
}

/** The tools that this caller may hand on. A grant is for the user's own Pi, and would undo a worker's profile. */
export function givableTools({ tools, own, userOnly }: Caller): string[] {
  return toolsToGive(tools, own ? [] : userOnly.grantTools);
}

/** The files that must be as the caller loaded them when the worker starts. Refuses if one has changed already. */
export function checkPins({ setup }: Caller, config: ResolvedConfig): Pins {
  const pins = withCode(setup.pins, config.extensions);
  const change = findChange(pins, config);
  if (change) throw new Refusal("forbidden", change);
  return pins;
}
