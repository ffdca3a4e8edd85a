import { EventEmitter } from "node:events";
import { realpathSync } from "node:fs";
import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  parseFrontmatter,
} from "@earendil-works/pi-coding-agent";
import { Tracker, type TrackerListener } from "../api/tracker.ts";
import { currentEnvironment } from "../base/environment.ts";
import { plain } from "../base/plain.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";
import { adoptOwnerless } from "../client/adoption.ts";
import { snapshotOf } from "../client/observe.ts";
import { ownedHere, type Snapshot } from "../client/owned-here.ts";
import { loadProfiles, type Profiles, profileFolders } from "../config/profiles.ts";
import type { Caller, OwnOperation } from "../config/resolve.ts";
import { DEFAULT_SETTINGS, loadSettings, type Settings, type UserOnlySettings } from "../config/settings.ts";
import { findRepository } from "../git/repository.ts";
import type { Usage } from "../operation/evidence.ts";
import { WorkerQueue } from "../owner/queue.ts";
import type { PiSetup } from "../pi/setup.ts";
import { callerTools } from "../pi/tools.ts";
import { type OperationFolder, RepositoryStore } from "../store/layout.ts";
import { allStores, findFolder } from "../store/read.ts";
import { foldersAskedBy } from "../store/summaries.ts";
import { Ledger } from "./notices/ledger.ts";
import { endKey } from "./notices/news.ts";
import { NoticeSender } from "./notices/sender.ts";

/** What this Pi's earlier sessions left unfinished. Those workers still count toward its `maxWorkers`. */
let leftBehind: readonly OperationFolder[] = [];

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
  readonly store: RepositoryStore;
  readonly ledger: Ledger;
  readonly notices: NoticeSender;
  readonly tracker: Tracker;
  readonly queue: WorkerQueue;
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
    this.store = RepositoryStore.of(this.repository);
    this.ledger = new Ledger(ctx.sessionManager);
    this.notices = new NoticeSender(pi, ctx, this.ledger, (error) => this.warn(error));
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
    this.queue = new WorkerQueue(DEFAULT_SETTINGS.maxWorkers, elsewhere);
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
    this.notices.hold();
    leftBehind = [this.tracker, this.#earlierSessions].flatMap((tracker) => tracker.stop());
    await this.queue.handOver(discarded);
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
    this.queue.maxWorkers = this.#lastGoodSettings.maxWorkers;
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
  find(given: string): OperationFolder {
    try {
      return findFolder([this.store], given);
    } catch (error) {
      if (asRefusal(error).code !== "not_found") throw error;
      const { id } = findFolder(allStores(this.store.root), given);
      throw new Refusal(
        "forbidden",
        `Operation ${id} belongs to another repository. Use Pi there, or the \`pions\` command.`,
      );
    }
  }

  /** The operation as it is on disk, with its worker's progress if this session is following it. */
  snapshot(folder: OperationFolder): Snapshot {
    return { progress: this.tracker.get(folder.id)?.progress, ...snapshotOf(folder) };
  }

  /** Refuses what would have a worker wait on, steer or stop itself. */
  checkNotAbove(folder: OperationFolder): OperationFolder {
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
    queueMicrotask(() => this.queue.admit());
  }
}
