import { logFailure } from "../base/diagnostics.ts";
import { MAX_EVIDENCE_ENTRIES, type Overlap } from "../operation/evidence.ts";
import { listIds, readIfRequested, type Stored } from "./read.ts";
import { lastEnded } from "./summaries.ts";

function spanOf({ records }: Stored): { fromMs: number; toMs: number } {
  const at = (...types: string[]): number =>
    Date.parse(records.find(({ event }) => types.includes(event.type))?.at ?? "");
  return { fromMs: at("started"), toMs: at("accepted", "stopping", "ended") || Date.now() };
}

/** The other operations of the repository whose workers were at work while this one's was. */
export function concurrentWith(stored: Stored): Stored[] {
  const { store, id: ownId } = stored.folder;
  const own = spanOf(stored);
  const ended = lastEnded(store).filter(({ endedAt = 0 }) => endedAt >= own.fromMs);
  const ids = new Set([...listIds(store.unfinished), ...ended.map(({ operationId }) => operationId)]);
  ids.delete(ownId);
  const others = [...ids].flatMap((id) => {
    try {
      return readIfRequested(store.folder(id)) ?? [];
    } catch (error) {
      logFailure("compare with another operation", error);
      return [];
    }
  });
  return others.filter((other) => spanOf(other).fromMs <= own.toMs && spanOf(other).toMs >= own.fromMs);
}

/** Only the operation that ends later can see what both wrote. */
export function findOverlaps(stored: Stored, filesWritten: readonly string[]): Overlap[] | undefined {
  if (filesWritten.length === 0) return undefined;
  const overlaps = concurrentWith(stored)
    .map(({ folder, operation }) => ({
      operationId: folder.id,
      paths: operation.evidence.filesWritten.filter((path) => filesWritten.includes(path)),
    }))
    .filter(({ paths }) => paths.length > 0);
  return overlaps.length > 0 ? overlaps.slice(0, MAX_EVIDENCE_ENTRIES) : undefined;
}
