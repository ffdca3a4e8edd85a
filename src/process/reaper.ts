import { type ChildProcess, spawn } from "node:child_process";
import { logFailure } from "../base/diagnostics.ts";
import { HELPER_MARK, MARKER } from "./descendants.ts";

/** Each line names all of the groups. The input ends when this process does, however that happens. */
const SCRIPT = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done';

/** Kills process groups if this process dies while they run. A shell does that, and lives only while it is needed. */
export class Reaper {
  readonly #groups = new Set<number>();
  #shell: ChildProcess | undefined;

  /** Gives the function to call as soon as the group's leader has exited. */
  guard(groupId: number): () => void {
    this.#groups.add(groupId);
    this.#tell();
    return () => {
      if (this.#groups.delete(groupId)) this.#tell();
    };
  }

  /** Ends the shell, and with it any group that is still guarded. */
  close(): void {
    this.#shell?.stdin?.end();
    this.#shell = undefined;
    this.#groups.clear();
  }

  #tell(): void {
    this.#shell ??= startShell();
    this.#shell.stdin?.write(`${[...this.#groups].join(" ")}\n`);
  }
}

function startShell(): ChildProcess {
  const env = { [MARKER]: HELPER_MARK };
  const shell = spawn("/bin/sh", ["-c", SCRIPT], {
    cwd: "/",
    env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const log = (error: unknown): void => logFailure("guard a check against Pi's death", error);
  shell.on("error", log).stdin.on("error", log);
  return shell;
}
