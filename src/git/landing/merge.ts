import { sortedOnce } from "../paths.ts";
import { commitTree } from "../repository.ts";
import { type Place, runGit, splitFields } from "../run.ts";

export interface Merge {
  /** Conflicted files hold markers, with our side first. */
  readonly tree: string;
  readonly conflicts: readonly string[];
}

/** Git's own three-way merge of trees. It touches no file. */
export async function mergeTrees(place: Place, base: string, ours: string, theirs: string): Promise<Merge> {
  if (base === ours) return { tree: theirs, conflicts: [] };
  if (base === theirs || ours === theirs) return { tree: ours, conflicts: [] };
  // Before git 2.40, `merge-tree` takes its base only from the history.
  const root = await commitTree(place, base, [], "base");
  const sides = await Promise.all([
    commitTree(place, ours, [root], "ours"),
    commitTree(place, theirs, [root], "theirs"),
  ]);
  const { code, stdout } = await runGit(place, ["merge-tree", "--write-tree", "-z", "--name-only", ...sides], {
    answers: [1],
    // A new file stays where it was written, even if the other side moved all of its neighbours.
    config: ["merge.directoryRenames=false", "merge.renormalize=false"],
  });
  const [tree, ...rest] = splitFields(stdout);
  const end = rest.indexOf("");
  const names = end === -1 ? rest : rest.slice(0, end);
  if (!tree || (code !== 0 && names.length === 0)) throw new Error("git merge-tree failed without naming a conflict.");
  // Git sets a file that clashes with a folder aside as `<path>~<side>`.
  const setAside = new RegExp(`~(${sides.join("|")})$`);
  return { tree, conflicts: sortedOnce(names.map((name) => name.replace(setAside, ""))) };
}
