import { Refusal } from "../base/refusal.ts";
import type { RepositoryStore } from "../store/layout.ts";
import { listIds } from "../store/read.ts";
import { type Listing, listFolders, listStore, type Summary } from "../store/summaries.ts";

const PAGE_SIZE = 20;

/** Each thread as its latest operation, newest first: the open ones that a session took part in, or else all. */
export function listThreads(store: RepositoryStore, sessionId: string | undefined): Listing {
  const { summaries, unreadable } = listStore(store);
  const asked = sessionId === undefined ? undefined : new Set(listIds(store.askedBy(sessionId)));
  const isOurs = ({ operationId }: { operationId: string }): boolean => asked?.has(operationId) ?? true;
  const ours = new Set(summaries.filter(isOurs).map(({ thread }) => thread));
  const latest = summaries.filter(({ thread }) => ours.delete(thread));
  return { summaries: asked ? latest.filter(({ closed }) => !closed) : latest, unreadable: unreadable.filter(isOurs) };
}

/** The cursor names a place in time, so operations that begin between two pages shift nothing. */
export function pageOf(
  summaries: readonly Summary[],
  cursor: string | undefined,
): { page: Summary[]; leftOut: number; nextCursor?: string } {
  const place = cursor === undefined ? undefined : /^(\d+):(.{36})$/.exec(Buffer.from(cursor, "base64url").toString());
  if (place === null)
    throw new Refusal("invalid_input", "That cursor is not from this list. Leave it out to start again.");
  const [time, id] = [Number(place?.[1]), place?.[2] ?? ""];
  const rest = place
    ? summaries.filter((item) => item.requestedAt < time || (item.requestedAt === time && item.operationId > id))
    : summaries;
  const page = rest.slice(0, PAGE_SIZE);
  const last = page.at(-1);
  const leftOut = rest.length - page.length;
  const nextCursor =
    last && leftOut > 0 ? Buffer.from(`${last.requestedAt}:${last.operationId}`).toString("base64url") : undefined;
  return { page, leftOut, nextCursor };
}

/** What other sessions have left in the repository that waits for a person. */
export function findUnattended(store: RepositoryStore, sessionId: string): { blocked: number; unread: number } {
  const unfinished = listIds(store.unfinished);
  const unread = listIds(store.unread).filter((id) => !unfinished.includes(id));
  if (unfinished.length + unread.length === 0) return { blocked: 0, unread: 0 };
  const own = new Set(listIds(store.askedBy(sessionId)));
  const { summaries } = listFolders(unfinished.filter((id) => !own.has(id)).map((id) => store.folder(id)));
  return {
    blocked: summaries.filter(({ state }) => state === "blocked").length,
    unread: unread.filter((id) => !own.has(id)).length,
  };
}
