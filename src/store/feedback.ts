import { renameSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { sha256 } from "../base/digest.ts";
import {
  createOnce,
  listFolder,
  makeFolder,
  readIfPresent,
  syncFolder,
  unlessMissing,
  writeSynced,
} from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import type { RepositoryStore } from "./layout.ts";

export const SCOPES = ["project", "global"] as const;
export type Scope = (typeof SCOPES)[number];

const Feedback = v.object({
  v: v.literal(1),
  id: v.string(),
  scope: v.picklist(SCOPES),
  category: v.string(),
  text: v.string(),
  at: v.string(),
});
export type Feedback = v.InferOutput<typeof Feedback>;

/** Each item is a file of its own, so two Pi processes never edit the same one and need no lock. */
function folderOf(store: RepositoryStore, scope: Scope): string {
  return join(scope === "global" ? store.root : store.path, "feedback");
}

/** Gives the item's id. The same words in the same scope are one item. */
export function addFeedback(store: RepositoryStore, given: Pick<Feedback, "scope" | "category" | "text">): string {
  const id = sha256(given.scope + given.text.trim().toLowerCase()).slice(0, 12);
  const folder = folderOf(store, given.scope);
  makeFolder(folder);
  createOnce(
    join(folder, `${id}.json`),
    JSON.stringify({ v: 1, id, ...given, at: new Date().toISOString() }),
    writeSynced,
  );
  syncFolder(folder);
  return id;
}

/** Newest first. */
export function openFeedback(store: RepositoryStore): Feedback[] {
  const paths = SCOPES.map((scope) => folderOf(store, scope)).flatMap((folder) =>
    listFolder(folder).map((name) => join(folder, name)),
  );
  const items = paths.flatMap((path) => (path.endsWith(".json") && parseAs(Feedback, readIfPresent(path))) || []);
  return items.sort((a, b) => b.at.localeCompare(a.at));
}

/** The file stays, under another name. */
export function retireFeedback(store: RepositoryStore, { scope, id }: Feedback): void {
  const path = join(folderOf(store, scope), `${id}.json`);
  unlessMissing(() => renameSync(path, `${path}.retired`));
}
