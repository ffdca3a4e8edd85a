import type { ChangedFile } from "../operation/changes.ts";
import { git, gitFields, type Place } from "./run.ts";

export const MODE = { none: "000000", file: "100644", executable: "100755", link: "120000", submodule: "160000" };

export interface Entry {
  readonly mode: string;
  readonly id: string;
}

/** A side with no entry has the mode `MODE.none`. */
export interface Change {
  readonly path: string;
  readonly before: Entry;
  readonly after: Entry;
}

export async function changesBetween(place: Place, before: string, after: string): Promise<Change[]> {
  const args = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", before, after];
  return parseChanges(await gitFields(place, args));
}

/** A rename is a deletion and an addition. */
export async function changedFiles(place: Place, before: string, after: string): Promise<ChangedFile[]> {
  const changes = await changesBetween(place, before, after);
  return changes.map(describeChange);
}

/** Reads git's `--raw -z` form. */
export function parseChanges(fields: readonly string[]): Change[] {
  const changes: Change[] = [];
  for (let index = 0; index < fields.length; index += 2) {
    const [header = "", path = ""] = fields.slice(index, index + 2);
    const [beforeMode = "", afterMode = "", beforeId = "", afterId = ""] = header.slice(1).split(" ");
    changes.push({ path, before: { mode: beforeMode, id: beforeId }, after: { mode: afterMode, id: afterId } });
  }
  return changes;
}

export function describeChange(change: Change): ChangedFile {
  if (isAddition(change)) return { path: change.path, status: "added" };
  return { path: change.path, status: isDeletion(change) ? "deleted" : "modified" };
}

export function isAddition(change: Change): boolean {
  return change.before.mode === MODE.none;
}

export function isDeletion(change: Change): boolean {
  return change.after.mode === MODE.none;
}

export function touchesSubmodule({ before, after }: Change): boolean {
  return before.mode === MODE.submodule || after.mode === MODE.submodule;
}

export function reversed({ path, before, after }: Change): Change {
  return { path, before: after, after: before };
}

export function pathsOf(items: readonly { readonly path: string }[]): string[] {
  return items.map((item) => item.path);
}

export function treeOf(place: Place, commit: string): Promise<string> {
  return git(place, ["rev-parse", "--verify", `${commit}^{tree}`]);
}

/** Those of these files that still have a line with which git opens a conflict. */
export async function withConflictMarkers(place: Place, tree: string, paths: readonly string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const found = await gitFields(place, ["grep", "-z", "-l", "-G", "-e", "^<<<<<<< ", tree, "--", ...paths], {
    answers: [1],
  });
  return found.map((name) => name.slice(tree.length + 1));
}
