import { findFiles } from "./disk.ts";
import { coreSettings } from "./repository.ts";
import { gitFields, type Place, runGit } from "./run.ts";

export interface Status {
  /** Changed, staged or untracked. A nested repository ends in a slash. */
  readonly uncommitted: readonly string[];
  /** A folder that is ignored as a whole is one path, which ends in a slash. */
  readonly ignored: readonly string[];
}

export async function readStatus(place: Place): Promise<Status> {
  const flags = ["--porcelain", "-z", "--no-renames", "-uall", "--ignored=matching", "--ignore-submodules=dirty"];
  const lines = await gitFields(place, ["status", ...flags]);
  return {
    uncommitted: lines.filter((line) => !line.startsWith("!!")).map((line) => line.slice(3)),
    ignored: lines.filter((line) => line.startsWith("!!")).map((line) => line.slice(3)),
  };
}

/** Files whose edits git was told not to see. A skip-worktree file that is absent was left out, and not deleted. */
export async function hiddenFiles(place: Place): Promise<string[]> {
  const { stdout } = await runGit(place, ["ls-files", "-v", "-z"]);
  const listing = `\0${stdout}`;
  const tagged = (pattern: RegExp) => Array.from(listing.matchAll(pattern), ([line]) => line.slice(3));
  const assumedUnchanged = tagged(/\0h [^\0]+/g);
  const skipped = tagged(/\0[Ss] [^\0]+/g);
  if (skipped.length === 0) return assumedUnchanged;
  // In a sparse checkout git itself clears the flag of a file that is present.
  const { isSparse } = await coreSettings(place);
  if (isSparse) return assumedUnchanged;
  const present = await findFiles(place.cwd, skipped);
  return [...assumedUnchanged, ...present.keys()];
}
