import type { Input } from "./decide.ts";

/** A worker that was launched while its call was being written. There is no log yet, so nothing is decided for good. */
export interface Draft {
  /** What has happened to the worker, oldest first. `decide` gets these once there is an operation. */
  readonly inputs: readonly Input[];
}

export const NEW_DRAFT: Draft = { inputs: [] };

/** A draft's worker is never given a task. Once it has said hello, it may use the wait to warm up. */
export function decideDraft(draft: Draft, input: Input): { readonly draft: Draft; readonly standsBy: boolean } {
  return { draft: { inputs: [...draft.inputs, input] }, standsBy: input.type === "hello" };
}

/** Whether the worker has failed or gone, so that the call is better served by a new one. */
export function isSpent(draft: Draft): boolean {
  return draft.inputs.some(({ type }) => type !== "hello");
}
