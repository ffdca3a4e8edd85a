import type { Conflict } from "../../git/index.ts";
import type { ChangedFile, CheckRun } from "../../operation/changes.ts";
import type { Stored } from "../../store/read.ts";

export const CHANGE_ACTIONS = ["diff", "land", "undo", "discard"] as const;

/** What came of a `land`, an `undo` or a `discard`. */
export type ChangeOutcome = {
  /** The operation afterwards. */
  readonly stored: Stored;
  /** What was changed in its worktree after its end, and so is no part of its work. */
  readonly lateEdits?: readonly string[];
} & (
  | { readonly type: "landed" | "undone"; readonly files: readonly ChangedFile[]; readonly check?: CheckRun }
  | { readonly type: "discarded" | "already_landed" | "nothing_to_land" }
  | {
      readonly type: "conflict";
      readonly conflicts: readonly (Conflict | { path: string; reason: "markers" | "stashed" })[];
    }
  /** Without `output` it failed in the worker, and otherwise just now, on the merged files. */
  | { readonly type: "check_failed"; readonly command: string; readonly output?: string }
);

/** The `error` of an outcome that changed nothing because something stood in its way. */
export function errorOf({ type }: ChangeOutcome): "conflict" | "check_failed" | undefined {
  return type === "conflict" || type === "check_failed" ? type : undefined;
}
