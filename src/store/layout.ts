import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { sha256 } from "./digest.ts";

export function stateFolder(): string {
  const { PIONS_STATE_DIR, XDG_STATE_HOME } = process.env;
  if (PIONS_STATE_DIR) return resolve(PIONS_STATE_DIR);
  return join(XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local/state"), "pions");
}

/** One repository's part of the store. */
export class Store {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  static of(repository: string, state = stateFolder()): Store {
    return new Store(join(Store.parentFolder(state), sha256(repository).slice(0, 16)));
  }

  static parentFolder(state: string): string {
    return join(state, "repositories");
  }

  get state(): string {
    return dirname(dirname(this.path));
  }

  get operations(): string {
    return join(this.path, "operations");
  }

  /** An empty file for each operation that still needs an owner. */
  get unfinished(): string {
    return join(this.path, "unfinished");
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

  folder(id: string): Folder {
    return new Folder(this, id);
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
  | "launcher-errors";

/** One operation's folder. */
export class Folder {
  readonly store: Store;
  readonly id: string;
  readonly path: string;

  constructor(store: Store, id: string) {
    this.store = store;
    this.id = id;
    this.path = `${store.operations}/${id}`;
  }

  static at(path: string): Folder {
    return new Store(dirname(dirname(path))).folder(basename(path));
  }

  file(name: OperationFile | `claim-${number}`): string {
    return `${this.path}/${name}`;
  }
}
