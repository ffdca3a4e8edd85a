import { homedir } from "node:os";
import { resolve } from "node:path";

/** The file that Pi's `read`, `write` and `edit` take a path for. */
export function toolPath(cwd: string, given: string): string {
  return resolve(cwd, given.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir()));
}
