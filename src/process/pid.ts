import { codeOf } from "../base/refusal.ts";

/** False proves that no process has this pid. True says nothing of which process has it, or whether that still runs. */
export function isPidInUse(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}
