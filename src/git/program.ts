import { type ChildProcess, spawn } from "node:child_process";
import { killGroup } from "../base/signals.ts";

export interface ProgramOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
  readonly input?: string | Uint8Array;
  /** Exit codes besides 0 that are an answer and not a failure. */
  readonly answers?: readonly number[];
  /** What a failure calls the program. */
  readonly label?: string;
}

export interface Output {
  readonly code: number;
  readonly stdout: Buffer;
}

const MAX_ERROR_CHARACTERS = 2000;

/** The children that Pions itself runs and waits for. They keep the mark that they inherit. */
export const ownPrograms = new WeakSet<ChildProcess>();

/** An abort also kills what the program started, such as a slow filter, and rejects with the signal's reason. */
export async function runProgram(file: string, args: readonly string[], options: ProgramOptions = {}): Promise<Output> {
  const { cwd, env, signal, input, answers = [], label = file } = options;
  signal?.throwIfAborted();
  const child = spawn(file, args, { cwd, env, detached: signal !== undefined });
  ownPrograms.add(child);
  const chunks: Buffer[] = [];
  let errors = "";
  child.stdout.on("data", (chunk: Buffer) => chunks.push(chunk));
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-MAX_ERROR_CHARACTERS);
  });
  child.stdin.on("error", (error) => {
    errors ||= error.message;
  });
  child.stdin.end(input);

  const abort = () => {
    killGroup(child.pid);
    child.stdout.destroy();
    child.stderr.destroy();
  };
  signal?.addEventListener("abort", abort);
  const code = await new Promise<number | null>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", resolve);
  }).finally(() => signal?.removeEventListener("abort", abort));

  signal?.throwIfAborted();
  if (code === 0 || (code !== null && answers.includes(code))) return { code, stdout: Buffer.concat(chunks) };
  throw new Error(`${label} failed: ${errors.trim() || `it ended with ${code ?? child.signalCode}`}`);
}
