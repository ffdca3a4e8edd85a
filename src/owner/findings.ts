import { existsSync } from "node:fs";
import { logFailure, orLog } from "../base/diagnostics.ts";
import { readIfPresent, syncAll } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { messageOf } from "../base/refusal.ts";
import { findCheckout } from "../git/locate.ts";
import { MAX_CHANGED_FILES, type SharedChanges } from "../operation/changes.ts";
import type { Findings } from "../operation/conclude.ts";
import { isolationOf } from "../operation/configuration.ts";
import { MAX_EVIDENCE_ENTRIES, type RecordedCalls } from "../operation/evidence.ts";
import { sessionDigest } from "../pi/session-file.ts";
import { summarizeCalls } from "../store/calls.ts";
import type { OperationFolder } from "../store/layout.ts";
import { concurrentWith, findOverlaps } from "../store/overlaps.ts";
import type { Stored } from "../store/read.ts";

/** What a stopped worker left behind. The end is recorded with whatever of it can be had. */
export async function gatherFindings(stored: Stored): Promise<Findings> {
  const { folder, operation } = stored;
  const [work, shared] = await Promise.all([
    findWork(stored),
    orLog("list what changed in the shared folder", findSharedChanges(stored)),
  ]);
  const overlaps = findOverlaps(stored, operation.evidence.filesWritten);
  const session = operation.worker && sessionDigest(folder.store.session(operation.request.thread));
  const strayed =
    operation.request.resolved.offLimits &&
    (await orLog("look at a checkout", (await import("./strayed.ts")).findStrayed(stored)));
  return { ...work, strayed, shared, overlaps, session };
}

async function findWork({ folder, operation }: Stored): Promise<Findings> {
  const isolation = isolationOf(operation.request.resolved);
  if (!isolation || operation.preparation !== "done") return {};
  try {
    return { work: await (await import("./worktree.ts")).recordWorktree(folder, isolation) };
  } catch (error) {
    logFailure("record a worktree's work", error);
    return { recordingError: messageOf(error) };
  }
}

/** The worker notes the checkout's state before its first tool that can write, so one that only reads has no note. */
async function findSharedChanges(stored: Stored): Promise<SharedChanges | undefined> {
  const note = readIfPresent(stored.folder.file("fingerprint.json"));
  const cwd = note && findCheckout(stored.operation.request.resolved.cwd);
  if (!cwd) return undefined;
  const { changedBetween, Fingerprint, takeFingerprint } = await import("../git/fingerprint.ts");
  const before = parseAs(Fingerprint, note);
  if (!before) return undefined;
  const files = await changedBetween({ cwd }, before, await takeFingerprint({ cwd }));
  const couldWrite = ({ folder, operation }: Stored): boolean =>
    operation.end
      ? operation.end.shared?.checkout === cwd
      : existsSync(folder.file("fingerprint.json")) && findCheckout(operation.request.resolved.cwd) === cwd;
  const others = files.length > 0 ? concurrentWith(stored).filter(couldWrite) : [];
  return {
    checkout: cwd,
    files: files.slice(0, MAX_CHANGED_FILES),
    moreFiles: Math.max(0, files.length - MAX_CHANGED_FILES),
    alongside: others.slice(0, MAX_EVIDENCE_ENTRIES).map(({ folder }) => folder.id),
  };
}

/** The calls get no sync but this. It runs while the worker is stopped, and again only if the worker added to them. */
export async function sealCalls(
  folder: OperationFolder,
  stopped: Promise<unknown>,
): Promise<RecordedCalls | undefined> {
  const path = folder.file("calls");
  const sync = (): Promise<void> => syncAll([path, folder.path]);
  const early = readIfPresent(path);
  if (early) await sync();
  await stopped;
  const bytes = readIfPresent(path);
  if (!bytes) return undefined;
  if (!early?.equals(bytes)) await sync();
  return summarizeCalls(bytes);
}
