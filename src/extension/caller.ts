import { realpathSync } from "node:fs";
import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  parseFrontmatter,
} from "@earendil-works/pi-coding-agent";
import type { CallerSource } from "../api/work.ts";
import { currentEnvironment } from "../base/environment.ts";
import { Refusal } from "../base/refusal.ts";
import type { Caller, OwnOperation } from "../config/caller.ts";
import { loadProfiles, type Profiles, profileFolders } from "../config/profiles.ts";
import { DEFAULT_SETTINGS, loadSettings, type Settings } from "../config/settings.ts";
import { findRepository } from "../git/locate.ts";
import { piCommand } from "../pi/command.ts";
import { copyConversation } from "../pi/fork.ts";
import type { PiSetup } from "../pi/setup.ts";
import { callerTools, toolsKnown } from "../pi/tools.ts";
import { RepositoryStore } from "../store/layout.ts";
import { pinnedSettings } from "./pinned.ts";

/** Tells the API about one Pi session. */
export class PiCaller implements CallerSource {
  readonly cwd: string;
  readonly repository: string;
  readonly sessionId: string;
  readonly own: OwnOperation | undefined;
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #setup: PiSetup;
  #lastGoodSettings = DEFAULT_SETTINGS;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, setup: PiSetup, own: OwnOperation | undefined) {
    this.cwd = realpathSync(ctx.cwd);
    this.repository = findRepository(this.cwd);
    this.sessionId = ctx.sessionManager.getSessionId();
    this.own = own;
    this.#pi = pi;
    this.#ctx = ctx;
    this.#setup = setup;
  }

  /** Who the log says did what this session's model asks for. */
  get signature(): string {
    return `Pi session ${this.sessionId}`;
  }

  /** A worker's right to delegate comes from the Pi that started it, whatever folder it was sent to. */
  get isTrusted(): boolean {
    return this.own !== undefined || this.#ctx.isProjectTrusted();
  }

  /** As of the last settings that could be read. A worker has no person to wake it. */
  get notify(): Settings["notify"] {
    return this.own ? "wake" : this.#lastGoodSettings.notify;
  }

  requireTrust(): void {
    if (this.isTrusted) return;
    throw new Refusal(
      "forbidden",
      "Pions works only in a trusted project. Trust this one with /trust, or start Pi with --approve.",
    );
  }

  /** Read anew each time, so that an edit applies to the next call. */
  settings(): Settings {
    this.#lastGoodSettings = loadSettings(getAgentDir(), this.isTrusted ? this.cwd : undefined);
    return this.#lastGoodSettings;
  }

  profiles(): Profiles {
    const options = { bundled: this.#lastGoodSettings.bundledProfiles };
    return loadProfiles(profileFolders(getAgentDir(), this.isTrusted ? this : undefined, options), parseFrontmatter);
  }

  async describe(): Promise<Caller> {
    this.requireTrust();
    await toolsKnown(this.#pi);
    return this.describeNow();
  }

  /** It may lack the tools of MCP servers that are still connecting. */
  describeNow(): Caller {
    const settings = this.settings();

    const ctx = this.#ctx;
    return {
      cwd: this.cwd,
      isFolderTrusted: ctx.isProjectTrusted(),
      store: RepositoryStore.of(this.repository),
      agentFolder: getAgentDir(),
      environment: currentEnvironment(),
      piCommand: piCommand(),
      registry: ctx.modelRegistry,
      model: ctx.model,
      thinkingLevel: this.#pi.getThinkingLevel(),
      own: this.own,
      setup: this.#setup,
      tools: callerTools(this.#pi, this.own !== undefined),
      settings,
      ...pinnedSettings(ctx.cwd),
      profiles: () => this.profiles(),
      skills: () =>
        this.#pi
          .getCommands()
          .flatMap(({ name, source, sourceInfo }) => (source === "skill" ? { name, path: sourceInfo.path } : [])),
      copyConversation: (path, cwd) => copyConversation(ctx.sessionManager, path, cwd),
    };
  }
}
