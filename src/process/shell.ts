import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { killGroup, SIGNALLED_STATUS } from "../base/signals.ts";

const MAX_KEPT_CHARS = 1024 * 1024;
const SHOWN_CHARS = 3000;
/** A server that the command left running may hold its pipes open for good. */
const DRAIN_MS = 200;

/** With no `exitCode`, the command was stopped. */
export interface CommandRun {
  readonly exitCode?: number;
  readonly output: string;
}

/** Runs a command outside Pi's `bash` tool and its gates. Invariant 15 says when that is allowed. */
export async function runInShell(command: string, cwd: string, signal?: AbortSignal): Promise<CommandRun> {
  signal?.throwIfAborted();
  const child = spawn("bash", ["-c", command], { cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-MAX_KEPT_CHARS);
    });
  }
  const closed = new Promise((resolve) => child.once("close", resolve));
  const stop = (): void => killGroup(child.pid);
  signal?.addEventListener("abort", stop);
  await once(child, "exit").finally(() => signal?.removeEventListener("abort", stop));
  await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
  child.stdout.destroy();
  child.stderr.destroy();
  const signalled = child.signalCode && SIGNALLED_STATUS + constants.signals[child.signalCode];
  return { exitCode: signal?.aborted ? undefined : (child.exitCode ?? signalled ?? undefined), output };
}

/** As much as a model or a person is shown of a command that failed. */
export function endOfOutput(output: string): string {
  const text = output.trimEnd();
  return text.length > SHOWN_CHARS ? `…${text.slice(-SHOWN_CHARS).toWellFormed()}` : text;
}
