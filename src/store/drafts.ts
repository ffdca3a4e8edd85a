import { randomBytes } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { orLog } from "../base/diagnostics.ts";
import { makeUnsyncedFolder, syncAll, writePrivate } from "../base/files.ts";
import type { ProcessIdentity } from "../operation/evidence.ts";
import type { Credentials } from "../protocol/channel.ts";
import { type Claim, passClaim } from "./claims.ts";
import type { OperationFolder } from "./layout.ts";

const CAPABILITY_BYTES = 32;

/** An operation's first claim. No log may be written until `synced` has resolved. */
export interface DraftClaim extends Claim {
  readonly synced: Promise<void>;
}

/** A draft may lie in folders that an earlier one made and is still syncing. */
let earlierSyncs: Promise<void> | undefined;

/** Makes an operation's folder, claimed by `owner`, where recovery and the caller's session will find it. */
export function createDraft(folder: OperationFolder, sessionId: string, owner: ProcessIdentity): DraftClaim {
  const indexes = [folder.store.unfinished, folder.store.askedBy(sessionId)];
  const parents = [folder.path, ...indexes].flatMap(makeUnsyncedFolder);
  const claim = passClaim(folder, 0, owner);
  if (!claim) throw new Error(`Operation ${folder.id} exists already`);
  writePrivate(folder.file("capability"), randomBytes(CAPABILITY_BYTES));
  for (const index of indexes) writePrivate(join(index, folder.id), "");
  const syncs = syncAll([...new Set(parents), ...indexes, folder.file("capability")]);
  const synced = Promise.all([syncs, earlierSyncs]).then(() => undefined);
  earlierSyncs = orLog("sync a draft", synced);
  return { ...claim, synced };
}

export function credentialsOf(folder: OperationFolder): Credentials {
  return { operationId: folder.id, capability: readFileSync(folder.file("capability")) };
}

export function markFinished(folder: OperationFolder): void {
  rmSync(join(folder.store.unfinished, folder.id), { force: true });
}

/** The log goes first, so that no reader meets an acceptance whose result is gone. */
export function removeFolder(folder: OperationFolder, sessionId: string | undefined): void {
  rmSync(folder.file("log.jsonl"), { force: true });
  rmSync(folder.path, { recursive: true, force: true, maxRetries: 3 });
  if (sessionId) rmSync(join(folder.store.askedBy(sessionId), folder.id), { force: true });
  markFinished(folder);
}
