import type { ProcessEntry } from "./table.ts";

/** `roots`, and each of `entries` that descends from one of them through `entries` alone. */
export function withOffspring(roots: readonly ProcessEntry[], entries: readonly ProcessEntry[]): Set<ProcessEntry> {
  const family = new Set(roots);
  for (const parent of family) {
    for (const entry of entries) if (entry.parentPid === parent.pid) family.add(entry);
  }
  return family;
}
