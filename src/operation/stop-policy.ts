import type { Operation } from "./state.ts";

/** With `ask`, the worker has been told to exit, and gets the time to. */
export type FirstStep = "ask" | "SIGTERM" | "SIGKILL";

export interface StopPlan {
  readonly first: FirstStep;
  /** A worker that completes leaves what its commands started, and its children, running. */
  readonly leavesWorkRunning: boolean;
  /** Whether only the worker's screen can say what went wrong. */
  readonly needsLastOutput: boolean;
}

/** How to stop an operation's worker, or with no operation a draft's. */
export function planStop(operation: Operation | undefined, isConnected: boolean): StopPlan {
  // A worker that was identified is told to exit when it reconnects.
  const canBeAsked = isConnected || operation?.worker !== undefined;
  // A Pi that is allowed to shut down clears the screen that shows where it was stuck.
  const isStuck = operation?.toward?.cause?.reason === "start_timeout";
  const gentlest = canBeAsked ? "ask" : "SIGTERM";
  return {
    first: isStuck ? "SIGKILL" : gentlest,
    leavesWorkRunning: operation?.toward?.state === "completed",
    needsLastOutput: operation !== undefined && (!operation.toward || isStuck),
  };
}

/** Whether a host that can keep a worker's last screen for a person to see does so. */
export function keepsScreen({ state, end }: Operation): boolean {
  return state !== "completed" && state !== "cancelled" && end?.cause?.reason !== "hung_up";
}
