import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { type Api, clampThinkingLevel, type Model } from "@earendil-works/pi-ai";
import { type ModelRegistry, ProjectTrustStore, SettingsManager } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import type { Environment } from "../base/environment.ts";
import { makeFolder } from "../base/files.ts";
import { shortId } from "../base/ids.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { git } from "../git/branch-worktree.ts";
import { findCheckout } from "../git/repository.ts";
import { herdrSocket, isInHerdrPane } from "../hosts/herdr/api.ts";
import {
  BUILT_IN_TOOLS,
  mayDelegate,
  modelLabel,
  type RequestedConfig,
  type ResolvedConfig,
  ThinkingLevel,
  type Worktree,
} from "../operation/configuration.ts";
import { findChange, withCode } from "../pi/pins.ts";
import { type LoadedExtension, type PiSetup, SDK_VARIABLE } from "../pi/setup.ts";
import type { CallerTool } from "../pi/tools.ts";
import type { Pins } from "../store/launch-files.ts";
import type { RepositoryStore } from "../store/layout.ts";
import { findNamed, inheritedExtensions } from "./extensions.ts";
import { findModel, isFromExtension } from "./models.ts";
import { narrow } from "./narrow.ts";
import type { Profile } from "./profile.ts";
import { projectFolder, type Settings, type UserOnlySettings } from "./settings.ts";
import { invalidConfig } from "./source.ts";
import { offerTools, toolName, toolsToGive } from "./tools.ts";

/** The operation that a Pi is itself the worker of. */
export interface OwnOperation {
  readonly id: string;
  readonly config: ResolvedConfig;
}

/** The delegating Pi. */
export interface Caller {
  readonly cwd: string;
  /** False only for a worker in a folder other than its own caller's. */
  readonly isFolderTrusted: boolean;
  readonly repository: string;
  readonly store: RepositoryStore;
  readonly agentFolder: string;
  readonly environment: Environment;
  readonly registry: ModelRegistry;
  readonly model: Model<Api> | undefined;
  readonly thinkingLevel: ThinkingLevel;
  readonly own: OwnOperation | undefined;
  readonly setup: PiSetup;
  /** As of the call. */
  readonly tools: readonly CallerTool[];
  /** As of Pi's start or last reload. */
  readonly userOnly: UserOnlySettings;
}

export interface Configured {
  readonly requested: RequestedConfig;
  readonly resolved: ResolvedConfig;
}

/** The configuration of a new thread. `id` only names its worktree. */
export async function resolveWorker(
  caller: Caller,
  settings: Settings,
  profile: Profile | undefined,
  id: string,
): Promise<Configured> {
  const requested = requestOf(settings, profile);
  const model = requested.model ? findModel(caller.registry, requested.model) : caller.model;
  if (!model) throw new Refusal("invalid_config", 'No model is selected. Select one, or set "model" in .pions.json.');
  const wantedLevel = requested.thinkingLevel ?? caller.thinkingLevel;
  const thinkingLevel = clampThinkingLevel(model, wantedLevel);
  // A level that was inherited, or written in a profile for whatever model it meets, is fitted to the model.
  if (thinkingLevel !== wantedLevel && settings.thinkingLevel && !profile?.thinking && !profile?.model) {
    const problem = `${modelLabel(model)} has no thinking level "${wantedLevel}". Its nearest is "${thinkingLevel}".`;
    throw new Refusal("invalid_config", `${problem} Change "thinkingLevel" in .pions.json.`);
  }
  const folders = [projectFolder(caller.cwd), caller.agentFolder, join(caller.cwd, ".pi")];
  const excludedTools = profile?.excludeTools?.map(toolName) ?? [];
  // A profile that excludes anything gets only the extensions' tools that it names itself.
  const isBuiltInOnly = excludedTools.length > 0 && !profile?.extensions;

  const resolved = situate(caller, settings, {
    model: { provider: model.provider, id: model.id },
    providerFromExtension: isFromExtension(caller.registry, model),
    thinkingLevel,
    tools: requested.tools?.map(toolName) ?? (isBuiltInOnly ? BUILT_IN_TOOLS : undefined),
    excludedTools,
    namedExtensions: requested.extensions && findNamed(requested.extensions, loadedBy(caller), folders),
    systemPrompt: profile?.systemPrompt || undefined,
    ...(await placeOf(caller, profile, id)),
    session: profile?.ephemeral ? "ephemeral" : (profile?.context ?? "fresh"),
    limits: { ...settings.limits, ...profile?.limits },
    guards: settings.guards,
    diligence: settings.diligence,
    maxDepth: profile?.allowNestedSubagents === false ? 1 : settings.maxDepth,
  });
  return { requested, resolved };
}

function loadedBy({ setup }: Caller): readonly LoadedExtension[] {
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

type FromCaller =
  "host" | "trusted" | "ancestors" | "extensions" | "offeredTools" | "withheldTools" | "piFlags" | "extensionFlags";

/** Adds what depends on who calls. A follow-up gets these anew, so it is bound by whoever sends it. */
export function situate(caller: Caller, settings: Settings, config: Omit<ResolvedConfig, FromCaller>): ResolvedConfig {
  const { environment, own } = caller;
  const { provider } = config.model;
  // Pi takes such a key only as an argument, which anyone can read. Without it a worker might bill another account.
  if (caller.registry.getProviderAuthStatus(provider).source === "runtime") {
    const next = "Use /login, or export the key in the provider's environment variable, and start Pi without it.";
    throw new Refusal("invalid_config", `Workers cannot get the key that "${provider}" has from --api-key. ${next}`);
  }
  const host = settings.host === "auto" ? (isInHerdrPane(environment) ? "herdr" : "embedded") : settings.host;
  if (host === "herdr" && !existsSync(herdrSocket(environment))) {
    const next = 'Start Herdr, or set "host" to "embedded" in .pions.json.';
    throw new Refusal(
      "unavailable",
      `Herdr is not running: there is no socket at ${herdrSocket(environment)}. ${next}`,
    );
  }
  const situated = {
    ...config,
    ...(own && narrow(config, own.config)),
    host,
    trusted: config.cwd === caller.cwd ? caller.isFolderTrusted : hasSavedTrust(caller, config.cwd),
    ancestors: own ? [...own.config.ancestors, own.id] : [],
    extensions: extensionsFor(caller, config.namedExtensions),
    piFlags: [...caller.setup.piFlags],
    extensionFlags: Object.keys(caller.setup.extensionFlags),
  };
  return { ...situated, ...offerTools(situated, caller.tools, givableTools(caller), mayDelegate(situated)) };
}

function requestOf(settings: Settings, profile: Profile | undefined): RequestedConfig {
  const named = profile?.model === "inherit" ? undefined : profile?.model || undefined;
  const suffix = v.safeParse(ThinkingLevel, /:(\w+)$/.exec(named ?? "")?.[1]);
  const configured = settings.model && `${settings.model.provider.trim()}/${settings.model.id.trim()}`;
  return {
    profile: profile?.name,
    model: (suffix.success ? named?.replace(/:\w+$/, "") : named) ?? configured,
    thinkingLevel: suffix.success ? suffix.output : (profile?.thinking ?? settings.thinkingLevel),
    tools: profile?.tools,
    extensions: profile?.extensions ?? settings.extensions,
    host: settings.host,
    cwd: profile?.cwd || undefined,
  };
}

function hasSavedTrust({ agentFolder }: Caller, cwd: string): boolean {
  const userSettings = SettingsManager.create(cwd, agentFolder, { projectTrusted: false });
  return new ProjectTrustStore(agentFolder).get(cwd) ?? userSettings.getDefaultProjectTrust() === "always";
}

async function placeOf(
  caller: Caller,
  profile: Profile | undefined,
  id: string,
): Promise<{ cwd: string; worktree?: Worktree }> {
  if (!profile) return { cwd: caller.cwd };
  const refuse = (problem: string): Refusal => invalidConfig(profile.path, undefined, problem);
  const checkout = findCheckout(caller.cwd) ?? caller.cwd;
  const wanted = profile.cwd ? resolve(checkout, profile.cwd) : caller.cwd;
  if (!statSync(wanted, { throwIfNoEntry: false })?.isDirectory())
    throw refuse(`"cwd" names ${wanted}, which is no folder.`);
  const inside = relative(checkout, realpathSync(wanted));
  if (inside.split("/")[0] === ".." || isAbsolute(inside))
    throw refuse(`"cwd" must be inside the repository, and ${wanted} is not.`);
  if (!profile.worktree) return { cwd: join(checkout, inside) };

  const base = await git(checkout, ["rev-parse", "--verify", "HEAD"], caller.environment).catch((error) => {
    throw refuse(`"worktree" needs a git repository with a commit (${messageOf(error)}).`);
  });
  makeFolder(caller.store.worktrees);
  const path = join(realpathSync(caller.store.worktrees), id);
  return { cwd: join(path, inside), worktree: { path, branch: `pions/${shortId(id)}`, base } };
}
