import { existsSync, lstatSync, mkdirSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../base/digest.ts";
import { FOLDER_MODE, unlessMissing } from "../base/files.ts";
import { codeOf } from "../base/refusal.ts";
import { storeRoot } from "../base/store-root.ts";

/** A folder keeps its inode through a rename. The birth time tells it from a later one that reuses the number. */
function identityLink(repository: string, root: string): string | undefined {
  const stats = statSync(repository, { throwIfNoEntry: false, bigint: true });
  return stats?.birthtimeNs ? join(root, "identities", `${stats.ino}-${stats.birthtimeNs}`) : undefined;
}

/** One repository's part of the store. */
export class RepositoryStore {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  static of(repository: string, root = storeRoot()): RepositoryStore {
    const parent = RepositoryStore.parentFolder(root);
    const byPath = join(parent, sha256(repository).slice(0, 16));
    const link = existsSync(byPath) ? undefined : identityLink(repository, root);
    const beforeRename = link && unlessMissing(() => readlinkSync(link));
    return new RepositoryStore(beforeRename ? join(parent, beforeRename) : byPath);
  }

  /** Lets `of` find this store after the repository has been renamed or moved within its file system. */
  rememberRepository(repository: string): void {
    const link = identityLink(repository, this.root);
    if (!link || lstatSync(link, { throwIfNoEntry: false })) return;
    mkdirSync(dirname(link), { recursive: true, mode: FOLDER_MODE });
    try {
      symlinkSync(basename(this.path), link);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }

  static parentFolder(root: string): string {
    return join(root, "repositories");
  }

  get root(): string {
    return dirname(dirname(this.path));
  }

  get operations(): string {
    return join(this.path, "operations");
  }

  /** An empty file for each operation that still needs an owner. */
  get unfinished(): string {
    return join(this.path, "unfinished");
  }

  /** An empty file for each operation whose end nobody has been shown yet. It is a hint, and no record of delivery. */
  get unread(): string {
    return join(this.path, "unread");
  }

  get summaries(): string {
    return join(this.path, "summaries.jsonl");
  }

  /** An empty file for each operation that a Pi session asked for. */
  askedBy(sessionId: string): string {
    return join(this.path, "callers", sha256(sessionId).slice(0, 32));
  }

  session(thread: string): string {
    return join(this.path, "sessions", `${thread}.jsonl`);
  }

  get worktrees(): string {
    return join(this.path, "worktrees");
  }

  get checkouts(): string {
    return join(this.path, "checkouts");
  }

  folder(id: string): OperationFolder {
    return new OperationFolder(this, id);
  }
}

type OperationFile =
  | "log.jsonl"
  | "task"
  | "result"
  | "diff"
  | "calls"
  | "fingerprint.json"
  | "watched.json"
  | "capability"
  | "launch.json"
  | "placement.json"
  | "offspring"
  | "services"
  | "starting"
  | "exit"
  | "output"
  | "launcher-errors"
  | "window.json"
  | "trouble"
  | "way-back"
  | "kept-for-person";

/** One operation's folder. */
export class OperationFolder {
  readonly store: RepositoryStore;
  readonly id: string;
  readonly path: string;

  constructor(store: RepositoryStore, id: string) {
    this.store = store;
    this.id = id;
    this.path = `${store.operations}/${id}`;
  }

  static at(path: string): OperationFolder {
    return new RepositoryStore(dirname(dirname(path))).folder(basename(path));
  }

  file(name: OperationFile | `claim-${number}` | `announcer-${string}`): string {
    return `${this.path}/${name}`;
  }
}

/** What the store keeps about a checkout that has been landed in. */
export class CheckoutFolder {
  readonly store: RepositoryStore;
  readonly name: string;
  readonly path: string;

  constructor(store: RepositoryStore, name: string) {
    this.store = store;
    this.name = name;
    this.path = join(store.checkouts, name);
  }

  static of(store: RepositoryStore, checkout: string): CheckoutFolder {
    return new CheckoutFolder(store, sha256(checkout).slice(0, 16));
  }

  /** `landing` has the id of the operation whose landing is under way. */
  file(name: "landing" | `claim-${number}`): string {
    return `${this.path}/${name}`;
  }
}
