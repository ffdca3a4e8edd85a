import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { sha256 } from "../base/digest.ts";
import { readIfPresent, replaceSynced } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import type { RepositoryStore } from "./layout.ts";
import { withLock } from "./lock.ts";

const KeyUse = v.object({ operationId: v.pipe(v.string(), v.uuid()), requestDigest: v.string() });
export type KeyUse = v.InferOutput<typeof KeyUse>;

const folderOf = (store: RepositoryStore, key: string): string => join(store.path, "keys", sha256(key));
const fileOf = (store: RepositoryStore, key: string): string => join(folderOf(store, key), "use.json");

/** Read and write a key's use only inside this. */
export function withKey<T>(store: RepositoryStore, key: string, use: () => Promise<T>): Promise<T> {
  return withLock(folderOf(store, key), use);
}

/** A key is free again if its request never reached the disk, or its operation was removed. */
export function readKeyUse(store: RepositoryStore, key: string): KeyUse | undefined {
  const bytes = readIfPresent(fileOf(store, key));
  if (!bytes) return undefined;
  const use = parseAs(KeyUse, bytes);
  if (!use) throw new Refusal("corrupt", `The record of the key "${oneLine(key, 80)}" is damaged. Use another key.`);
  return existsSync(store.folder(use.operationId).file("log.jsonl")) ? use : undefined;
}

/** Call this before the operation is started, so that no crash leaves an operation that its key does not find. */
export function writeKeyUse(store: RepositoryStore, key: string, use: KeyUse): void {
  replaceSynced(fileOf(store, key), JSON.stringify(use));
}
