import { EventEmitter } from "node:events";
import { realpathSync } from "node:fs";
import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  parseFrontmatter,
} from "@earendil-works/pi-coding-agent";
import { loadProfiles, type Profiles, profileFolders } from "../config/profiles.ts";
import type { Caller, OwnOperation } from "../config/resolve.ts";
import { DEFAULT_SETTINGS, loadSettings, type Settings, type UserOnlySettings } from "../config/settings.ts";
import { currentEnvironment } from "../hosts/environment.ts";
import type { Usage } from "../operation/evidence.ts";
import { asRefusal, Refusal } from "../operation/refusal.ts";
import { adoptOwnerless } from "../owner/adoption.ts";
import { snapshotOf } from "../owner/client.ts";
import { Crew } from "../owner/crew.ts";
import { ownedHere, type Snapshot } from "../owner/owned-here.ts";
import type { PiSetup } from "../pi/setup.ts";
import { callerTools } from "../pi/tools.ts";
import { type Folder, Store } from "../store/layout.ts";
import { allStores, findFolder } from "../store/read.ts";
import { findRepository } from "../store/repository.ts";
import { foldersAskedBy } from "../store/summaries.ts";
import { plain } from "../text/plain.ts";
import { Courier } from "./courier.ts";
import { Ledger } from "./ledger.ts";
import { endKey } from "./news.ts";
import { Tracker, type TrackerListener } from "./tracker.ts";

/** What this Pi's earlier sessions left unfinished. Those workers still count toward its `maxWorkers`. */
let leftBehind: readonly Folder[] = [];

/** A model can write the user's file, so these keys are read only when a person starts or reloads Pi. */
let userOnly: UserOnlySettings | Refusal | undefined;

function readUserOnly(): UserOnlySettings | Refusal {
  try {
    return loadSettings(getAgentDir(), undefined);
  } catch (error) {
    return new Refusal("invalid_config", `${asRefusal(error).message} Correct it, then run /reload.`);
  }
}

/** What Pions holds for one Pi session, from `session_start` to `session_shutdown`. */
export class CallerSession {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly own: OwnOperation | undefined;
  readonly setup: PiSetup;
  /** The operations that a call of this session is waiting for. Their dialogs come to the person at once. */
  readonly foreground = new Set<string>();
  readonly id: string;
  readonly cwd: string;
  readonly repository: string;
  readonly store: Store;
  readonly ledger: Ledger;
  readonly courier: Courier;
  readonly tracker: Tracker;
  readonly crew: Crew;
  /** `spent` has what an operation cost, with its own children. */
  readonly events = new EventEmitter<{
    change: [];
    closed: [];
    operation: Parameters<TrackerListener["change"]>;
    spent: [Usage];
  }>();
  /** The ledger keys of replies in the current run, which are not all in the session yet. */
  readonly replied = new Set<string>();
  readonly #earlierSessions = new Tracker({ change: () => this.#admitSoon(), drop: () => this.#admitSoon() });
  #lastGoodSettings = DEFAULT_SETTINGS;
  #closed = false;

  constructor(
    pi: ExtensionAPI,
    ctx: ExtensionContext,
    own: OwnOperation | undefined,
    setup: PiSetup,
    isReload: boolean,
  ) {
    if (isReload || !userOnly) userOnly = readUserOnly();
    this.setup = setup;
    this.pi = pi;
    this.ctx = ctx;
    this.own = own;
    this.id = ctx.sessionManager.getSessionId();
    this.cwd = realpathSync(ctx.cwd);
    this.repository = findRepository(this.cwd);
    this.store = Store.of(this.repository);
    this.ledger = new Ledger(ctx.sessionManager);
    this.courier = new Courier(pi, ctx, this.ledger, (error) => this.warn(error));
    this.tracker = new Tracker({
      change: (snapshot, previous) => {
        if (snapshot.operation.end) this.#admitSoon();
        this.events.emit("operation", snapshot, previous);
        this.events.emit("change");
      },
      drop: (refusal) => {
        if (refusal.code !== "not_found") this.warn(refusal);
        this.events.emit("change");
      },
    });
    const isElsewhere = ({ folder, operation }: Snapshot): boolean =>
      !ownedHere.has(folder.id) && operation.state !== "unknown";
    const elsewhere = (): number =>
      this.tracker.unfinished.filter(isElsewhere).length + this.#earlierSessions.unfinished.length;
    this.crew = new Crew(DEFAULT_SETTINGS.maxWorkers, elsewhere);
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** As of the last settings that could be read. */
  get notify(): Settings["notify"] {
    // A worker has no person to wake it.
    return this.own ? "wake" : this.#lastGoodSettings.notify;
  }

  /** Who the log says did what this session's model asks for. */
  get signature(): string {
    return `Pi session ${this.id}`;
  }

  /** Picks up what this session asked for earlier, and finds an owner for whatever has none. */
  async resume(): Promise<void> {
    const folders = foldersAskedBy(this.store, this.id);
    const told = folders.length > 0 ? this.ledger.read() : undefined;
    await adoptOwnerless(this.store);
    for (const left of leftBehind) if (!folders.some(({ id }) => id === left.id)) this.#earlierSessions.track(left);
    for (const folder of folders) if (!told?.has(endKey(folder.id))) this.tracker.track(folder);
  }

  /** Lets go of every operation, once the drafts that are being `discarded` are gone. */
  async close(discarded: Promise<void>): Promise<void> {
    this.#closed = true;
    this.events.emit("closed");
    this.courier.hold();
    leftBehind = [this.tracker, this.#earlierSessions].flatMap((tracker) => tracker.stop());
    await this.crew.handOver(discarded);
  }

  /** A worker's right to delegate comes from the Pi that started it, whatever folder it was sent to. */
  get isTrusted(): boolean {
    return this.own !== undefined || this.ctx.isProjectTrusted();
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
    this.crew.maxWorkers = this.#lastGoodSettings.maxWorkers;
    return this.#lastGoodSettings;
  }

  profiles(): Profiles {
    return loadProfiles(profileFolders(getAgentDir(), this.isTrusted ? this : undefined), parseFrontmatter);
  }

  caller(): Caller {
    const { cwd, repository, store, own, ctx, setup } = this;
    if (userOnly instanceof Refusal) throw userOnly;
    const model = { registry: ctx.modelRegistry, model: ctx.model, thinkingLevel: this.pi.getThinkingLevel() };
    return {
      cwd,
      isFolderTrusted: ctx.isProjectTrusted(),
      repository,
      store,
      own,
      setup,
      tools: callerTools(this.pi, own !== undefined),
      userOnly: userOnly ?? DEFAULT_SETTINGS,
      agentFolder: getAgentDir(),
      environment: currentEnvironment(),
      ...model,
    };
  }

  /** An operation of this repository. */
  find(given: string): Folder {
    try {
      return findFolder([this.store], given);
    } catch (error) {
      if (asRefusal(error).code !== "not_found") throw error;
      const { id } = findFolder(allStores(this.store.state), given);
      throw new Refusal(
        "forbidden",
        `Operation ${id} belongs to another repository. Use Pi there, or the \`pions\` command.`,
      );
    }
  }

  /** The operation as it is on disk, with its worker's progress if this session is following it. */
  snapshot(folder: Folder): Snapshot {
    return { progress: this.tracker.get(folder.id)?.progress, ...snapshotOf(folder) };
  }

  /** Refuses what would have a worker wait on, steer or stop itself. */
  checkNotAbove(folder: Folder): Folder {
    if (folder.id !== this.own?.id && !this.own?.config.ancestors.includes(folder.id)) return folder;
    throw new Refusal(
      "forbidden",
      `Operation ${folder.id} is this worker or one above it. To reach your caller, use ask_caller.`,
    );
  }

  /** Unfinished operations, and ended ones that no reply or notice has told of. */
  openWork(): Snapshot[] {
    const open = this.tracker.open(this.ledger.read());
    return open.filter(({ folder, operation }) => !operation.end || !this.replied.has(endKey(folder.id)));
  }

  warn(problem: unknown): void {
    if (!this.#closed)
      this.ctx.ui.notify(
        plain(`Pions: ${typeof problem === "string" ? problem : asRefusal(problem).message}`),
        "warning",
      );
  }

  /** For work that no call is waiting for, where a throw would take Pi down. */
  unattended(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.warn(error);
    }
  }

  /** For a slot that another process held. Admitting inside an owner's own step would nest its writes. */
  #admitSoon(): void {
    queueMicrotask(() => this.crew.admit());
  }
}
