import { asRefusal, Refusal } from "../base/refusal.ts";
import type { OperationFolder } from "../store/layout.ts";
import { allStores, findFolder } from "../store/read.ts";
import type { Work } from "./work.ts";

/** An operation of the caller's repository. */
export function find({ store }: Work, given: string): OperationFolder {
  try {
    return findFolder([store], given);
  } catch (error) {
    if (asRefusal(error).code !== "not_found") throw error;
    const { id } = findFolder(allStores(store.root), given);
    throw new Refusal(
      "forbidden",
      `Operation ${id} belongs to another repository. Use Pi there, or the \`pions\` command.`,
    );
  }
}

/** Refuses what would have a worker wait on, steer or stop itself. */
export function checkNotAbove({ source: { own } }: Work, folder: OperationFolder): OperationFolder {
  if (folder.id !== own?.id && !own?.config.ancestors.includes(folder.id)) return folder;
  throw new Refusal(
    "forbidden",
    `Operation ${folder.id} is this worker or one above it. To reach your caller, use ask_caller.`,
  );
}
