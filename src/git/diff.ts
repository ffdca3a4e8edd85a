import { git, type Place, runGit } from "./run.ts";

export interface DiffStyle {
  readonly isColoured?: boolean;
  readonly isStat?: boolean;
  readonly columns?: number;
}

/** Plumbing reads none of the user's settings for prefixes, context or colour. */
const DIFF = ["diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"];

/** What `git apply` takes. Bytes, because a text file need not be UTF-8. */
export async function patchBetween(place: Place, before: string, after: string): Promise<Buffer> {
  const { stdout } = await runGit(place, [...DIFF, "--patch", "--binary", "--full-index", before, after]);
  return stdout;
}

/** For a person. File content is passed through as it is, control characters included. */
export function showDiff(place: Place, before: string, after: string, style: DiffStyle = {}): Promise<string> {
  const form = style.isStat ? [`--stat=${style.columns ?? 80}`, "--summary"] : ["--patch"];
  const colour = style.isColoured ? "--color=always" : "--no-color";
  return git(place, [...DIFF, ...form, colour, before, after], { config: ["core.quotePath=false"] });
}
