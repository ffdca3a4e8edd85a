const MAX_PAUSE_MS = 120_000;

/** The wait that a response asks for, in either of the headers that providers use. */
export function retryAfterMs(headers: Readonly<Record<string, string>>, nowMs: number): number | undefined {
  const { "retry-after-ms": milliseconds, "retry-after": given } = headers;
  const candidates = [
    Number.parseFloat(milliseconds ?? ""),
    Number(given || undefined) * 1000,
    Date.parse(given ?? "") - nowMs,
  ];
  const asked = candidates.find(Number.isFinite);
  return asked === undefined ? undefined : Math.max(0, asked);
}

/**
 * How long to pause after a request has failed `failures` times in a row. `chance` is from 0 to 1, and keeps workers
 * that failed together from coming back together. The first pauses are within those of Pi's own retries.
 */
export function pauseAfter(failures: number, askedMs: number | undefined, baseMs: number, chance: number): number {
  if (askedMs !== undefined && askedMs > 0) return askedMs + chance * Math.min(5000, askedMs / 4);
  const grownMs = Math.min(MAX_PAUSE_MS, baseMs * 2 ** (failures - 1));
  return grownMs * (0.5 + chance / 2);
}
