// What Pions offers other extensions on Pi's event bus. docs/scripts.md has an example.

export interface StartRequest {
  readonly task: string;
  readonly profile?: string;
  /** One of the configured `models`. */
  readonly model?: string;
  readonly worktree?: boolean;
  /** The operation whose work the worker starts on, in a new worktree. */
  readonly from?: string;
  /** A command that must exit with 0 before the operation completes. */
  readonly check?: string;
  /** The JSON Schema of the answer. */
  readonly schema?: Readonly<Record<string, unknown>>;
  readonly name?: string;
  readonly requirements?: readonly string[];
  /** Asking again with the same key and request gives the same operation. */
  readonly key?: string;
}

export interface SendRequest {
  readonly operationId: string;
  /** Answers the worker's question, steers it, or gives an ended one a follow-up. */
  readonly message: string;
  /** For a follow-up, one of the configured `models`. */
  readonly model?: string;
}

export interface WaitOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export type OperationState =
  "queued" | "starting" | "running" | "blocked" | "stopping" | "completed" | "failed" | "cancelled" | "unknown";

export interface ResultDigest {
  readonly acceptanceId: string;
  readonly sha256: string;
  readonly byteLength: number;
}

export interface Outcome {
  readonly operationId: string;
  readonly state: OperationState;
  /** The whole answer, checked against `result`. It is only a part of one unless the state is `completed`. */
  readonly text?: string;
  readonly result?: ResultDigest;
  /** The parsed answer, with a `schema`. */
  readonly data?: unknown;
  readonly changes?: {
    readonly files: readonly { readonly path: string; readonly status: string }[];
    readonly landed?: boolean;
  };
  readonly check?: {
    readonly command: string;
    readonly passed: boolean;
    readonly exitCode?: number;
    readonly runs: number;
  };
  /** The files that the worker read and that have changed since. */
  readonly stale?: readonly string[];
  /** What the worker asks its caller. `send` answers it. */
  readonly question?: string;
  /** Why the operation did not complete, as a word and as a sentence. */
  readonly reason?: string;
  readonly message?: string;
}

/** A refusal rejects with an `Error` whose `code` is one that the tools give, such as `invalid_input`. */
export interface Pions {
  /** Resolves once the request is on disk. */
  start(request: StartRequest): Promise<Outcome>;
  /** Resolves at the end, a question, the timeout or the abort. The work goes on after all but the first. */
  wait(operationId: string, options?: WaitOptions): Promise<Outcome>;
  /** Gives the operation that has the message, which for a follow-up is a new one. */
  send(request: SendRequest): Promise<Outcome>;
  /** Resolves once the operation has ended. */
  cancel(operationId: string): Promise<Outcome>;
}

/** Emit one on `pions:connect`. Pions calls it before `emit` returns, and nothing does where Pions is not loaded. */
export type Connect = (pions: Pions) => void;

/** What Pions emits on `pions:operation` at each change of state in this session's operations. */
export interface OperationChange {
  readonly operationId: string;
  readonly name?: string;
  readonly state: OperationState;
  readonly reason?: string;
  readonly result?: ResultDigest;
}
