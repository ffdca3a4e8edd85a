import type { IdleWorktree } from "../api/changes/prune.ts";
import { size } from "../base/figures.ts";
import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import { labelOf, type Stored } from "../store/read.ts";
import { lastWorked } from "../store/worked.ts";
import { unrecordedNames } from "./changes.ts";
import { some } from "./some.ts";

/** What would be lost with a worktree. */
export function contentsOf(latest: Stored | undefined): string {
  const { end, landed, isDiscarded } = (latest && lastWorked(latest))?.operation ?? {};
  if (!end?.work) return "nothing of it is on record";
  const unrecorded =
    end.work.unrecorded.length > 0 ? `; not on record: ${some(unrecordedNames(end.work.unrecorded))}` : "";
  if (landed || isDiscarded)
    return `${landed ? "landed" : "discarded"}${unrecorded || "; it was edited or in use afterwards"}`;
  return `${end.work.files.length > 0 ? "not landed, and its diff stays on record" : "no changed file"}${unrecorded}`;
}

export function worktreeLine({ path, bytes, latest }: IdleWorktree): string {
  const name = latest ? `${shortId(latest.folder.id)}  ${oneLine(labelOf(latest), 40)}` : oneLine(path, 200);
  return `${size(bytes).padStart(9)}  ${name} (${contentsOf(latest)})`;
}
