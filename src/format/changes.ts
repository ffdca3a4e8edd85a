// The words for what became of files, for a model or a person.
import { existsSync } from "node:fs";
import type { ChangeOutcome } from "../api/changes/outcome.ts";
import { count } from "../base/figures.ts";
import { shortId } from "../base/ids.ts";
import { oneLine, quote } from "../base/plain.ts";
import { type ChangedFile, isUntouched, type Unrecorded } from "../operation/changes.ts";
import { mayDelegate } from "../operation/configuration.ts";
import type { Operation } from "../operation/state.ts";
import type { Stored } from "../store/read.ts";
import { staleFiles } from "../store/stale.ts";
import { childrenOf } from "../store/summaries.ts";
import { some } from "./some.ts";

const MARKS = { added: "+", modified: "", deleted: "-" };
const UNRECORDED = {
  ignored: "ignored file",
  submodule: "edited submodule",
  repository: "nested repository",
  stash: "stash",
  commits: "commits on",
};
const CONFLICTS = {
  merge: "",
  markers: " (conflict markers are left)",
  stashed: " (the worker stashed your uncommitted change)",
  in_the_way: " (an ignored file is in the way)",
  not_as_seen: " (just edited, or outside a sparse checkout)",
  submodule: " (a submodule)",
};

export interface Changes {
  readonly files: readonly ChangedFile[];
  readonly moreFiles?: number;
  readonly base?: string;
  readonly tree?: string;
  readonly branch?: string;
  readonly path?: string;
  readonly landed?: boolean;
  readonly discarded?: boolean;
  readonly commits?: number;
  readonly unrecorded?: readonly Unrecorded[];
}

/** The `changes` of a reply and of a record. */
export function changesOf({ request, end, landed, landedWith, isDiscarded }: Operation): Changes | undefined {
  if (end?.shared) return { files: end.shared.files, moreFiles: end.shared.moreFiles || undefined };
  if (!end?.work) return undefined;
  const { files, moreFiles, base, tree, head, commits, unrecorded } = end.work;
  const fate = { landed: (landed ?? landedWith) !== undefined, discarded: isDiscarded || undefined };
  return {
    files,
    moreFiles: moreFiles || undefined,
    base,
    tree,
    branch: head,
    path: request.resolved.worktree?.path,
    ...fate,
    commits,
    unrecorded,
  };
}

export function fileList(files: readonly ChangedFile[], more = 0): string {
  return quote(
    some(
      files.map(({ path, status }) => MARKS[status] + path),
      more,
    ),
  );
}

export function unrecordedNames(unrecorded: readonly Unrecorded[]): string[] {
  return unrecorded.map(({ type, name }) => `${UNRECORDED[type]} ${name}`);
}

function keptLines({ request, end }: Operation): string[] {
  const unrecorded = end?.work?.unrecorded ?? [];
  if (unrecorded.length === 0) return [];
  const lead = `The worktree ${request.resolved.worktree?.path} is kept, as it also holds what is not on record:`;
  return [lead, quote(some(unrecordedNames(unrecorded)))];
}

function lateEditLines({ stored, lateEdits = [] }: ChangeOutcome): string[] {
  if (lateEdits.length === 0) return [];
  const path = stored.operation.request.resolved.worktree?.path;
  const lead = `The worktree ${path} is kept, as these were changed in it after the operation ended, and are not landed:`;
  return [lead, quote(some(lateEdits))];
}

/** The operations that a worker delegated to, and whose work it left in their worktrees. */
function unlandedChildren(stored: Stored): string[] {
  if (!mayDelegate(stored.operation.request.resolved)) return [];
  const unlanded = childrenOf(stored).summaries.filter(({ work }) => work === "unlanded");
  return unlanded.map(({ operationId }) => shortId(operationId));
}

function revertedLines({ end }: Operation): string[] {
  const reverted = end?.work?.reverted ?? [];
  return reverted.length > 0
    ? ["This work takes out uncommitted changes that the worker was given, in:", quote(some(reverted))]
    : [];
}

export function staleLines(stored: Stored): string[] {
  const stale = staleFiles(stored);
  return stale.length > 0
    ? ["Files that it read have changed since, so its answer may be stale:", quote(some(stale))]
    : [];
}

function worktreeLines(operation: Operation, hasChangedElsewhere: boolean): string[] {
  const { request, end, landed, landedWith, isDiscarded } = operation;
  const { worktree, worktreeStart } = request.resolved;
  if (!worktree || !end) return [];
  const { work, changes, recordingError } = end;
  if (!work) {
    if (changes && changes.commits + changes.files.length === 0) return [];
    if (worktreeStart && !recordingError) return [];
    const why = recordingError ? ["It could not be recorded:", quote(oneLine(recordingError, 300))] : [];
    const where = `Its work is in the worktree ${worktree.path}, on branch ${oneLine(changes?.head ?? worktree.branch, 200)}, unmerged.`;
    return [where, ...why, ...(changes ? [quote(some(changes.files, changes.moreFiles))] : [])];
  }
  if (isUntouched(work)) return [hasChangedElsewhere ? "Its worktree is as it was." : "Nothing changed."];
  if (work.files.length === 0) return keptLines(operation);
  const source = worktreeStart?.from
    ? ` It stands on the work of ${shortId(worktreeStart.from)}, which lands with it.`
    : "";
  const next = isDiscarded
    ? "The work is discarded."
    : `The work is in a worktree, not landed: see pions_changes.${source}`;
  return [landed || landedWith ? "The work is landed." : next, ...revertedLines(operation), ...keptLines(operation)];
}

/** The files that changed while an ended operation ran, and where they are now. */
export function changeLines(stored: Stored): string[] {
  const { operation } = stored;
  const { end, strayed } = operation;
  const { files = [], moreFiles } = changesOf(operation) ?? {};
  const alongside = end?.shared?.alongside ?? [];
  const children = unlandedChildren(stored);
  const lines = files.length > 0 ? [fileList(files, moreFiles)] : [];
  lines.push(...worktreeLines(operation, strayed.length + children.length > 0));
  if (children.length > 0) lines.push(`Work that it delegated is in a worktree, not landed: ${some(children)}.`);
  if (files.length > 0 && alongside.length > 0) {
    lines.push(
      `These operations overlapped with it in that folder, and some changes may be theirs: ${some(alongside.map(shortId))}.`,
    );
  }
  if (strayed.length > 0)
    lines.push("A shell command of the worker's named your checkout, and changed it:", quote(some(strayed)));
  return lines;
}

export function changeText(outcome: ChangeOutcome): string {
  return changeOutcomeLines(outcome).join("\n");
}

function changeOutcomeLines(outcome: ChangeOutcome): string[] {
  const { stored } = outcome;
  const { operation } = stored;
  const subject = `operation ${stored.folder.id}`;
  const isThere = existsSync(operation.request.resolved.worktree?.path ?? "");
  const kept = isThere ? [...keptLines(operation), ...lateEditLines(outcome)] : [];
  const { checkout } = operation.landed ?? {};
  const elsewhere =
    checkout && checkout !== operation.request.resolved.worktreeStart?.checkout ? [`It is in ${checkout}.`] : [];
  switch (outcome.type) {
    case "landed":
    case "undone": {
      const verb = outcome.type === "landed" ? "Landed" : "Undid the landing of";
      const check = outcome.check ? " · check passed on the merged files" : "";
      const files = outcome.files.length > 0 ? [fileList(outcome.files)] : [];
      const notes =
        outcome.type === "landed" ? [...elsewhere, ...revertedLines(operation), ...staleLines(stored), ...kept] : [];
      return [`${verb} ${subject}: ${count(outcome.files.length, "file")} changed${check}`, ...files, ...notes];
    }
    case "already_landed":
      return [`The work of ${subject} is landed already. Nothing was changed.`, ...elsewhere];
    case "nothing_to_land":
      return [`There is nothing to land: ${subject} changed no file.`, ...kept];
    case "discarded":
      return [`Discarded the work of ${subject}. Its diff stays on record, and it can still be landed.`, ...kept];
    case "conflict": {
      const names = quote(some(outcome.conflicts.map(({ path, reason }) => path + CONFLICTS[reason])));
      if (operation.landed) return [`Nothing was changed: undoing ${subject} conflicts with later edits in:`, names];
      const isMergeable = outcome.conflicts.some(({ reason }) => ["merge", "markers", "stashed"].includes(reason));
      const next = isMergeable
        ? "Send it a follow-up to resolve this. Its worktree then has the checkout's changes too. Land that follow-up."
        : "Clear those paths in the checkout, then land it again.";
      return [`Nothing was changed: the work of ${subject} conflicts with the checkout in:`, names, next];
    }
    case "check_failed": {
      const command = quote(`$ ${outcome.command}`);
      if (outcome.output === undefined) {
        const next = "Send it a follow-up to fix that. Only a person can land it as it is, with `pions land --force`.";
        return [`Nothing was landed: the check of ${subject} failed.`, command, next];
      }
      const next = "Send it a follow-up to fix that. Its worktree then has the checkout's changes too.";
      return [
        `Nothing was landed: merged with the checkout, the work of ${subject} fails its check.`,
        command,
        quote(outcome.output),
        next,
      ];
    }
  }
}
