import { codeOf } from "./refusal.ts";

/** As in a shell, the exit status after a signal is this plus its number. */
export const SIGNALLED_STATUS = 128;

/** Kills a process group, unless it is gone already. */
export function killGroup(pid: number | undefined): void {
  if (pid === undefined) return;
  try {
    process.kill(-pid, "SIGKILL");
  } catch (error) {
    // macOS answers EPERM for a group that has only zombies left.
    if (codeOf(error) !== "ESRCH" && codeOf(error) !== "EPERM") throw error;
  }
}
