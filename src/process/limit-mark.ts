// Linux does not enforce the limit on file locks. Every process inherits it and anyone can read it, so it can mark
// descendants that have no readable environment.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

export type Command = readonly [program: string, ...args: string[]];

/** Not looked up on PATH, which may lead into the project. The last is where NixOS has it. */
const PRLIMIT_PATHS = ["/usr/bin/prlimit", "/bin/prlimit", "/run/current-system/sw/bin/prlimit"];
const TRIAL_TIMEOUT_MS = 2000;

const FNV_OFFSET = 0xcbf29ce484222325n;
const FNV_PRIME = 0x100000001b3n;
/** Far above any limit that a person would set, and within a signed 64-bit number. */
const LEAST_LIMIT = 1n << 62n;

/** Owners of every version recompute this, so it must never change. FNV-1a saves a launcher from loading crypto. */
export function limitFor(mark: string): string {
  let hash = FNV_OFFSET;
  for (const byte of Buffer.from(mark)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * FNV_PRIME);
  return String(LEAST_LIMIT + (hash % LEAST_LIMIT));
}

/**
 * The command that becomes `command` under the limit of `mark`, with the same pid and environment.
 * Where the limit cannot be set, `command` itself. Call it in the process that will run the result.
 */
export function withLimitMark(command: Command, mark: string): Command {
  if (process.platform !== "linux") return command;
  const prlimit = PRLIMIT_PATHS.find((path) => existsSync(path));
  if (!prlimit) return command;
  const softLimit = `--locks=${limitFor(mark)}:`;
  // A hard limit or a sandbox may refuse, and `prlimit` would then exit without running the command.
  const trial = spawnSync(prlimit, [softLimit], { env: {}, stdio: "ignore", timeout: TRIAL_TIMEOUT_MS });
  return trial.status === 0 ? [prlimit, softLimit, "--", ...command] : command;
}
