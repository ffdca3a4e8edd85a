import { basename, dirname, join } from "node:path";
import { sha256 } from "../base/digest.ts";
import { storeRoot } from "../base/store-root.ts";

/** One repository's part of the store. */
export class RepositoryStore {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  static of(repository: string, root = storeRoot()): RepositoryStore {
    return new RepositoryStore(join(RepositoryStore.parentFolder(root), sha256(repository).slice(0, 16)));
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

  folder(id: string): OperationFolder {
    return new OperationFolder(this, id);
  }
}

type OperationFile =
  | "log.jsonl"
  | "task"
  | "result"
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

  file(name: OperationFile | `claim-${number}`): string {
    return `${this.path}/${name}`;
  }
}
