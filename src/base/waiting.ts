import { type EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

function unlessAborted(signal: AbortSignal | undefined): (error: unknown) => void {
  return (error) => {
    if (!signal?.aborted) throw error;
  };
}

/** Resolves after the delay, or as soon as the signal aborts. */
export async function pause(delayMs: number, signal: AbortSignal | undefined): Promise<void> {
  await sleep(delayMs, undefined, { signal }).catch(unlessAborted(signal));
}

/** Resolves at the next such event, or as soon as the signal aborts. */
export async function nextEvent(emitter: EventEmitter, name: string, signal: AbortSignal): Promise<void> {
  await once(emitter, name, { signal }).catch(unlessAborted(signal));
}
