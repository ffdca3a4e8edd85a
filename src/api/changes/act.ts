import type { OperationFolder } from "../../store/layout.ts";
import { discard } from "./discard.ts";
import { type Lander, land, undo } from "./land.ts";
import type { ChangeOutcome } from "./outcome.ts";

export type ChangeAction = "land" | "undo" | "discard";

/** `landerOf` may refuse, and is not asked for a discard, which changes no checkout. */
export function changeWork(
  action: ChangeAction,
  folder: OperationFolder,
  by: string,
  landerOf: () => Lander,
): Promise<ChangeOutcome> {
  if (action === "discard") return discard(folder, by);
  return action === "land" ? land(folder, landerOf()) : undo(folder, landerOf());
}
