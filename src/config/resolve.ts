import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { clampThinkingLevel } from "@earendil-works/pi-ai";
import * as v from "valibot";
import { Refusal } from "../base/refusal.ts";
import { findCheckout } from "../git/locate.ts";
import { chooseHost, hostNamed } from "../hosts/hosts.ts";
import {
  BUILT_IN_TOOLS,
  mayDelegate,
  modelLabel,
  type RequestedConfig,
  type ResolvedConfig,
  ThinkingLevel,
} from "../operation/configuration.ts";
import type { Operation } from "../operation/state.ts";
import { findModel, isFromExtension } from "../pi/models.ts";
import { hasSavedTrust } from "../pi/trust.ts";
import type { Caller } from "./caller.ts";
import { extensionsFor, givableTools, loadedBy } from "./caller.ts";
import { trustedSetup } from "./commands.ts";
import { findNamed } from "./extensions.ts";
import { guardsFrom } from "./guard-settings.ts";
import { narrow } from "./narrow.ts";
import type { Profile } from "./profile.ts";
import { usableProfiles } from "./profiles.ts";
import { projectFolder, type Settings } from "./settings.ts";
import { invalidConfig } from "./source.ts";
import { offerTools, toolName } from "./tools.ts";

export interface Configured {
  readonly requested: RequestedConfig;
  readonly resolved: ResolvedConfig;
}

function resolveModel(
  caller: Caller,
  profile: Profile | undefined,
  requested: RequestedConfig,
): Pick<ResolvedConfig, "model" | "providerFromExtension" | "thinkingLevel"> {
  const { settings } = caller;
  const model = requested.model ? findModel(caller.registry, requested.model) : caller.model;
  if (!model) throw new Refusal("invalid_config", 'No model is selected. Select one, or set "model" in .pions.json.');
  const wantedLevel = requested.thinkingLevel ?? caller.thinkingLevel;
  const thinkingLevel = clampThinkingLevel(model, wantedLevel);
  // A level that was inherited, or written in a profile for whatever model it meets, is fitted to the model.
  if (thinkingLevel !== wantedLevel && settings.thinkingLevel && !profile?.thinking && !profile?.model) {
    const problem = `${modelLabel(model)} has no thinking level "${wantedLevel}". Its nearest is "${thinkingLevel}".`;
    throw new Refusal("invalid_config", `${problem} Change "thinkingLevel" in .pions.json.`);
  }
  const providerFromExtension = isFromExtension(caller.registry, model);
  return { model: { provider: model.provider, id: model.id }, providerFromExtension, thinkingLevel };
}

/** The configuration of a new thread, in the caller's checkout. */
export function resolveWorker(caller: Caller, profile: Profile | undefined): Configured {
  const { settings } = caller;
  const requested = requestOf(settings, profile);
  const modelChoice = resolveModel(caller, profile, requested);
  const folders = [projectFolder(caller.cwd), caller.agentFolder, join(caller.cwd, ".pi")];
  const excludedTools = profile?.excludeTools?.map(toolName) ?? [];
  // A profile that excludes anything gets only the extensions' tools that it names itself.
  const isBuiltInOnly = excludedTools.length > 0 && !profile?.extensions;

  const resolved = situate(caller, {
    ...modelChoice,
    tools: requested.tools?.map(toolName) ?? (isBuiltInOnly ? BUILT_IN_TOOLS : undefined),
    excludedTools,
    namedExtensions: requested.extensions && findNamed(requested.extensions, loadedBy(caller), folders),
    systemPrompt: profile?.systemPrompt || undefined,
    cwd: folderOf(caller, profile),
    session: profile?.ephemeral ? "ephemeral" : (profile?.context ?? "fresh"),
    limits: { ...settings.limits, ...profile?.limits },
    guards: settings.guards,
    diligence: settings.diligence,
    maxDepth: profile?.allowNestedSubagents === false ? 1 : settings.maxDepth,
  });
  return { requested, resolved };
}

/** The person may have switched to another model because the thread's own ran out of credit. */
function withModelAnew(caller: Caller, { requested, resolved }: Configured): Configured {
  const profile = usableProfiles(caller.profiles()).find(({ name }) => name === requested.profile);
  const { model, thinkingLevel } = requestOf(caller.settings, profile);
  const anew = { ...requested, model, thinkingLevel };
  return { requested: anew, resolved: { ...resolved, ...resolveModel(caller, profile, anew) } };
}

/** Where the thread works, or for one with a worktree, the same place in its checkout. */
function folderInCheckout({ request, misfit }: Operation, repository: string): string {
  const { cwd, worktree, worktreeStart } = request.resolved;
  const checkout = misfit?.checkout ?? worktreeStart?.checkout ?? request.caller.repository;
  const folder = worktree ? join(checkout, relative(worktree.path, cwd)) : cwd;
  // The repository may have been renamed since.
  const inside = relative(request.caller.repository, folder);
  return inside.startsWith("..") ? folder : join(repository, inside);
}

/** The configuration of a thread's next operation, in its checkout: the thread's own, bound by whoever sends it. */
export function resolveFollowUp(caller: Caller, previous: Operation, repository: string): Configured {
  const { request, end } = previous;
  const hasModelFailed = end?.cause?.reason === "provider_error" || end?.cause?.reason === "no_credentials";
  const { requested, resolved: kept } = hasModelFailed ? withModelAnew(caller, request) : request;
  const resolved = { ...kept, cwd: folderInCheckout(previous, repository) };
  if (!existsSync(resolved.cwd)) {
    throw new Refusal("invalid_config", `The thread's folder ${resolved.cwd} is gone. Delegate a new task.`);
  }
  // A caller nearer the top gives the thread no more depth than it had.
  const levelsLeft = resolved.maxDepth - resolved.ancestors.length;
  const depth = caller.own ? caller.own.config.ancestors.length + 1 : 0;
  const maxDepth = Math.min(resolved.maxDepth, depth + levelsLeft);
  return { requested, resolved: situate(caller, { ...resolved, maxDepth, guards: guardsFrom(resolved.guards) }) };
}

type FromCaller =
  | "host"
  | "trusted"
  | "ancestors"
  | "extensions"
  | "offeredTools"
  | "withheldTools"
  | "piFlags"
  | "extensionFlags"
  | "offLimits"
  | "setup";

/** Adds what depends on who calls. */
function situate(caller: Caller, config: Omit<ResolvedConfig, FromCaller>): ResolvedConfig {
  const { environment, own } = caller;
  const { provider } = config.model;
  // Pi takes such a key only as an argument, which anyone can read. Without it a worker might bill another account.
  if (caller.registry.getProviderAuthStatus(provider).source === "runtime") {
    const next = "Use /login, or export the key in the provider's environment variable, and start Pi without it.";
    throw new Refusal("invalid_config", `Workers cannot get the key that "${provider}" has from --api-key. ${next}`);
  }
  const host = chooseHost(caller.settings.host, environment);
  const absence = hostNamed(host).findAbsence(environment);
  if (absence) throw new Refusal("unavailable", absence);
  const situated = {
    ...config,
    ...(own && narrow(config, own.config)),
    host,
    trusted: config.cwd === caller.cwd ? caller.isFolderTrusted : hasSavedTrust(caller.agentFolder, config.cwd),
    ancestors: own ? [...own.config.ancestors, own.id] : [],
    extensions: extensionsFor(caller, config.namedExtensions),
    offLimits: own?.config.offLimits,
    setup: own ? own.config.setup : trustedSetup(caller.commands),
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

function folderOf(caller: Caller, profile: Profile | undefined): string {
  if (!profile) return caller.cwd;
  const refuse = (problem: string): Refusal => invalidConfig(profile.path, undefined, problem);
  const checkout = findCheckout(caller.cwd) ?? caller.cwd;
  const wanted = profile.cwd ? resolve(checkout, profile.cwd) : caller.cwd;
  if (!statSync(wanted, { throwIfNoEntry: false })?.isDirectory())
    throw refuse(`"cwd" names ${wanted}, which is no folder.`);
  const inside = relative(checkout, realpathSync(wanted));
  if (inside.split("/")[0] === ".." || isAbsolute(inside))
    throw refuse(`"cwd" must be inside the repository, and ${wanted} is not.`);
  return join(checkout, inside);
}
