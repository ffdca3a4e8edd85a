import { git, type Place, runGit } from "./run.ts";

/** What `git apply` takes. Bytes, because a text file need not be UTF-8. Plumbing reads none of the user's settings. */
export async function patchBetween(place: Place, before: string, after: string): Promise<Buffer> {
  const form = ["--patch", "--binary", "--full-index", "--find-renames", "--no-ext-diff", "--no-textconv"];
  const { stdout } = await runGit(place, ["diff-tree", "-r", ...form, before, after]);
  return stdout;
}

/** How many lines a patch changes in each file. It needs no repository. */
export function statOfPatch(patch: Uint8Array): Promise<string> {
  const args = ["apply", "--stat", "--summary", "--allow-empty"];
  return git({ cwd: "/" }, args, { input: patch, config: ["core.quotePath=false", "apply.whitespace=nowarn"] });
}
