import { setImmediate as nextTurn } from "node:timers/promises";
import { codeOf } from "../base/refusal.ts";
import type { ProcessIdentity } from "../operation/evidence.ts";
import { once } from "./once.ts";
import { isPidInUse } from "./pid.ts";
import { type ProcessEntry, processTable } from "./table.ts";

export type Liveness = "alive" | "gone" | "unsure";

export function identityOfEntry({ pid, startTime }: Pick<ProcessEntry, "pid" | "startTime">): ProcessIdentity {
  return { ...processTable.scope(), pid, startTime };
}

/** For a process that has exited already, an identity that no process has. */
export function identityOf(pid: number): ProcessIdentity {
  return identityOfEntry(processTable.entry(pid) ?? { pid, startTime: "unseen" });
}

let own: ProcessIdentity | undefined;

export function ownIdentity(): ProcessIdentity {
  own ??= identityOf(process.pid);
  return own;
}

/** Without /proc, `ownIdentity` first takes two programs. This gives each a turn of the event loop to itself. */
export const learnOwnIdentity = once(async (): Promise<void> => {
  for (const probeOnce of [processTable.scope, ownIdentity]) {
    await nextTurn();
    probeOnce();
  }
  await nextTurn();
});

export function isSameProcess(a: ProcessIdentity, b: ProcessIdentity): boolean {
  return a.pid === b.pid && a.startTime === b.startTime && a.bootId === b.bootId && a.pidNamespace === b.pidNamespace;
}

/** A pid that now names another process means that this one is gone. So does a zombie, which runs no code. */
export function probe(identity: ProcessIdentity): Liveness {
  if (own && isSameProcess(identity, own)) return "alive";
  try {
    const { bootId, pidNamespace } = processTable.scope();
    if (identity.bootId !== bootId) return "gone";
    if (identity.pidNamespace !== pidNamespace) return "unsure";
    const entry = processTable.entry(identity.pid);
    return entry?.startTime === identity.startTime && entry.state !== "Z" && entry.state !== "X" ? "alive" : "gone";
  } catch {
    return "unsure";
  }
}

/**
 * A test of `probe(identity) === "alive"` that is cheap to repeat. False is as good as a probe's and final.
 * True may be `trustsPidMs` out of date, if the process is a zombie or its pid has gone to another.
 */
export function lifeSignOf(identity: ProcessIdentity): () => boolean {
  let probedAtMs = performance.now();
  let isAlive = true;
  return () => {
    const isTrusted = performance.now() - probedAtMs < processTable.trustsPidMs;
    if (!isAlive || (isTrusted && isPidInUse(identity.pid))) return isAlive;
    isAlive = probe(identity) === "alive";
    probedAtMs = performance.now();
    return isAlive;
  };
}

export function isSuspended(identity: ProcessIdentity): boolean {
  return probe(identity) === "alive" && processTable.entry(identity.pid)?.state === "T";
}

/** Signals the process only while its pid provably still names it (invariant 13). False if it does not. */
export function signal(identity: ProcessIdentity, name: NodeJS.Signals): boolean {
  if (probe(identity) !== "alive") return false;
  try {
    process.kill(identity.pid, name);
  } catch (error) {
    // It has just exited, or it now belongs to another user. The caller's next probe tells which.
    if (codeOf(error) !== "ESRCH" && codeOf(error) !== "EPERM") throw error;
  }
  return true;
}
