// Follows recorded work through the operations that it passed through.
import { isolationOf } from "../operation/configuration.ts";
import { readIfRequested, type Stored } from "./read.ts";

function relative({ folder }: Stored, id: string | undefined): Stored | undefined {
  return id === undefined ? undefined : readIfRequested(folder.store.folder(id));
}

/** This operation, or else the nearest earlier one of its thread that has work on record. */
export function lastWorked(stored: Stored): Stored | undefined {
  let step: Stored | undefined = stored;
  while (step && !step.operation.end?.work) step = relative(step, step.operation.request.follows);
  return step;
}

/** The operations whose work this one was started `from` and which have not landed, nearest first. */
export function unlandedSources(stored: Stored): Stored[] {
  const source = relative(stored, stored.operation.request.resolved.worktreeStart?.from);
  if (!source?.operation.end?.work || hasLanded(source)) return [];
  return [source, ...unlandedSources(source)];
}

/** A landing also holds the work that came before it in its thread, and the work that it was started from. */
export function hasLanded(stored: Stored): boolean {
  if (stored.operation.landed) return true;
  const carrier = relative(stored, stored.operation.landedWith);
  if (carrier ? carrier.operation.landed : stored.operation.landedWith) return true;
  const next = stored.operation.isHandedOn ? relative(stored, stored.operation.followUp) : undefined;
  return next !== undefined && hasLanded(next);
}

/** The tree that this operation's work is merged from. It lies below the work of every source that has not landed. */
export function landingBase(stored: Stored): string {
  const stack = [stored, ...unlandedSources(stored)];
  const caughtUp = stack
    .map(({ operation }) => operation.request.resolved.worktreeStart)
    .find((start) => start?.beforeCatchUp);
  if (caughtUp) return caughtUp.measuredFrom;
  const lowest = stack.at(-1) ?? stored;
  const isolation = isolationOf(lowest.operation.request.resolved);
  if (!isolation) throw new Error(`Operation ${lowest.folder.id} has no worktree on record`);
  const isSourceGone = isolation.from !== undefined && !relative(lowest, isolation.from);
  return isSourceGone ? isolation.clean : isolation.measuredFrom;
}
