import type { Input } from "../operation/decide.ts";
import type { Progress } from "../operation/evidence.ts";
import type { Stored } from "../store/read.ts";

/** An operation at one moment: its log so far, and what its worker last said it was doing. */
export interface Snapshot extends Stored {
  readonly progress?: Progress;
}

export interface LocalOwner {
  readonly snapshot: Snapshot | undefined;
  /** Resolves once it owns the operation no more: with the error, if a failed write made it give up. */
  readonly released: Promise<unknown>;
  dispatch(input: Input): Promise<boolean>;
  subscribe(onChange: () => void): () => void;
}

/** The operations that this process owns, by id, so that it need not call its own sockets. */
export const ownedHere = new Map<string, LocalOwner>();
