import type { Stats } from "node:fs";
import { join } from "node:path";
import { blobIdOf, findFiles, modeOf, unlessMissing } from "../disk.ts";
import { hashFiles, pathsThatLoseCrlf } from "../line-endings.ts";
import { mapPooled } from "../pool.ts";
import { coreSettings } from "../repository.ts";
import type { Place } from "../run.ts";
import { type Change, type Entry, MODE, pathsOf } from "../trees.ts";

/** A change, and which side of it the working file is on. */
export interface Inspected extends Change {
  readonly state: "before" | "after" | "edited";
  /** Taken before the content was read, so that any later edit shows in it. */
  readonly stats: Stats | undefined;
}

export async function inspect(checkout: Place, changes: readonly Change[]): Promise<Inspected[]> {
  const [files, { tracksModes }] = await Promise.all([
    findFiles(checkout.cwd, pathsOf(changes)),
    coreSettings(checkout),
  ]);
  const ids = await contentIds(checkout, changes, files);
  return changes.map((change) => {
    const stats = files.get(change.path);
    const holds = ({ mode, id }: Entry) => {
      if (!stats) return mode === MODE.none;
      const isSameKind = (mode === MODE.link) === stats.isSymbolicLink();
      return ids.get(change.path) === id && (tracksModes ? mode === modeOf(stats) : isSameKind);
    };
    if (holds(change.before)) return { ...change, stats, state: "before" };
    return { ...change, stats, state: holds(change.after) ? "after" : "edited" };
  });
}

/** The id of each file's exact bytes or, where that is neither side's, the id that a snapshot would give it. */
async function contentIds(checkout: Place, changes: readonly Change[], files: ReadonlyMap<string, Stats>) {
  const ids = new Map<string, string | undefined>();
  const unmatched: string[] = [];
  await mapPooled(changes, async ({ path, before, after }) => {
    const stats = files.get(path);
    if (!stats) return;
    const id = await unlessMissing(blobIdOf(join(checkout.cwd, path), stats, before.id));
    ids.set(path, id);
    if (id && stats.isFile() && id !== before.id && id !== after.id) unmatched.push(path);
  });
  const exact = new Set(await pathsThatLoseCrlf(checkout, unmatched));
  const converted = unmatched.filter((path) => !exact.has(path));
  const convertedIds = await hashFiles(checkout, [], converted);
  for (const [index, path] of converted.entries()) ids.set(path, convertedIds[index]);
  return ids;
}

export function inState(files: readonly Inspected[], state: Inspected["state"]): Inspected[] {
  return files.filter((file) => file.state === state);
}

export function notInState(files: readonly Inspected[], state: Inspected["state"]): Inspected[] {
  return files.filter((file) => file.state !== state);
}
