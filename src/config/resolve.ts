import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { Refusal } from "../base/refusal.ts";
import { findCheckout } from "../git/locate.ts";
import { chooseHost, hostNamed } from "../hosts/hosts.ts";
import { BUILT_IN_TOOLS, mayDelegate, type RequestedConfig, type ResolvedConfig } from "../operation/configuration.ts";
import type { Operation } from "../operation/state.ts";
import { loadSkills } from "../pi/skills.ts";
import { hasSavedTrust } from "../pi/trust.ts";
import type { Caller } from "./caller.ts";
import { extensionsFor, givableTools, loadedBy } from "./caller.ts";
import { profileCheck } from "./commands.ts";
import { findNamed } from "./extensions.ts";
import { guardsFrom } from "./guard-settings.ts";
import { chooseModel } from "./models.ts";
import { narrow } from "./narrow.ts";
import type { Profile } from "./profile.ts";
import { blaming, usableProfiles } from "./profiles.ts";
import { projectFolder } from "./settings.ts";
import { invalidConfig } from "./source.ts";
import { offerTools, toolName } from "./tools.ts";

export interface Configured {
  readonly requested: RequestedConfig;
  readonly resolved: ResolvedConfig;
}

/** The configuration of a new thread, in the caller's checkout. `model` is the call's own choice. */
export function resolveWorker(caller: Caller, profile: Profile | undefined, model?: string): Configured {
  const { settings } = caller;
  const chosen = chooseModel(caller, profile, model);
  const extensions = profile?.extensions ?? settings.extensions;
  const requested = {
    profile: profile?.name,
    ...chosen.requested,
    tools: profile?.tools,
    extensions,
    host: settings.host,
    cwd: profile?.cwd || undefined,
  };
  const folders = [projectFolder(caller.cwd), caller.agentFolder, join(caller.cwd, ".pi")];
  const excludedTools = profile?.excludeTools?.map(toolName) ?? [];
  // A profile that excludes anything gets only the extensions' tools that it names itself.
  const isBuiltInOnly = excludedTools.length > 0 && !profile?.extensions;

  const config = {
    ...chosen.resolved,
    tools: requested.tools?.map(toolName) ?? (isBuiltInOnly ? BUILT_IN_TOOLS : undefined),
    excludedTools,
    namedExtensions:
      extensions && blaming(profile, "extensions", () => findNamed(extensions, loadedBy(caller), folders)),
    systemPrompt: profile && systemPromptOf(caller, profile),
    cwd: folderOf(caller, profile),
    session: profile?.ephemeral ? "ephemeral" : (profile?.context ?? "fresh"),
    limits: { ...settings.limits, ...profile?.limits },
    guards: settings.guards,
    diligence: settings.diligence,
    maxDepth: profile?.allowNestedSubagents === false ? 1 : settings.maxDepth,
  } as const;
  return { requested, resolved: situate(caller, config, profile) };
}

function systemPromptOf(caller: Caller, profile: Profile): string | undefined {
  const { text, missing } = profile.skills?.length
    ? loadSkills(profile.skills, caller.skills())
    : { text: "", missing: [] };
  if (missing.length === 0) return [profile.systemPrompt, text].filter(Boolean).join("\n\n") || undefined;
  throw invalidConfig(
    profile.path,
    profile.lineOf("skills"),
    `Pi has no skill named ${missing.join(" or ")}. Install it, or take it out.`,
  );
}

function withModelAnew(caller: Caller, { requested, resolved }: Configured, model: string | undefined): Configured {
  const profile = usableProfiles(caller.profiles()).find(({ name }) => name === requested.profile);
  const chosen = chooseModel(caller, profile, model);
  return { requested: { ...requested, ...chosen.requested }, resolved: { ...resolved, ...chosen.resolved } };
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
export function resolveFollowUp(caller: Caller, previous: Operation, repository: string, model?: string): Configured {
  const { request, end } = previous;
  // The person may have switched to another model because the thread's own ran out of credit.
  const hasModelFailed = end?.cause?.reason === "provider_error" || end?.cause?.reason === "no_credentials";
  const { requested, resolved: kept } = hasModelFailed || model ? withModelAnew(caller, request, model) : request;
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
function situate(caller: Caller, config: Omit<ResolvedConfig, FromCaller>, profile?: Profile): ResolvedConfig {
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
    setup: own ? own.config.setup : caller.commands.setup,
    piFlags: [...caller.setup.piFlags],
    extensionFlags: Object.keys(caller.setup.extensionFlags),
  };
  const offer = () => offerTools(situated, caller.tools, givableTools(caller), mayDelegate(situated));
  return { ...situated, ...blaming(profile, "tools", offer) };
}

function folderOf(caller: Caller, profile: Profile | undefined): string {
  if (!profile) return caller.cwd;
  const refuse = (problem: string): Refusal => invalidConfig(profile.path, profile.lineOf("cwd"), problem);
  const checkout = findCheckout(caller.cwd) ?? caller.cwd;
  const wanted = profile.cwd ? resolve(checkout, profile.cwd) : caller.cwd;
  if (!statSync(wanted, { throwIfNoEntry: false })?.isDirectory())
    throw refuse(`"cwd" names ${wanted}, which is no folder.`);
  const inside = relative(checkout, realpathSync(wanted));
  if (inside.split("/")[0] === ".." || isAbsolute(inside))
    throw refuse(`"cwd" must be inside the repository, and ${wanted} is not.`);
  return join(checkout, inside);
}

/** Why no call could use this profile, if none could. What would stop any worker is not the profile's problem. */
export function findProfileProblem(caller: Caller, profile: Profile): Refusal | undefined {
  try {
    const { offeredTools, cwd } = resolveWorker(caller, profile).resolved;
    if (profileCheck(caller, profile) && !offeredTools.includes("bash")) {
      return invalidConfig(
        profile.path,
        profile.lineOf("check"),
        '"check" needs the bash tool, which this worker would lack.',
      );
    }
    if (!profile.worktree || findCheckout(cwd)) return undefined;
    return invalidConfig(
      profile.path,
      profile.lineOf("worktree"),
      '"worktree" needs a git repository, and this folder is in none.',
    );
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.message.startsWith(profile.path) ? error : undefined;
  }
}
