import { commitTree } from "./repository.ts";
import { git, gitLines, type Place } from "./run.ts";

/** On no branch, so that `git push --all` cannot publish a snapshot. */
export const REF_ROOT = "refs/pions";

/** Keeps a commit from git's garbage collection as `refs/pions/<name>`, where a name is like `<id>/base`. */
export async function keepCommit(place: Place, name: string, commit: string): Promise<void> {
  await git(place, ["update-ref", `${REF_ROOT}/${name}`, commit]);
}

/** Keeps trees, as a chain of commits on top of `parents`. */
export async function keepTrees(
  place: Place,
  name: string,
  trees: readonly string[],
  parents: readonly string[] = [],
): Promise<void> {
  let tips = parents;
  for (const tree of new Set(trees)) tips = [await commitTree(place, tree, tips, "Pions: snapshot")];
  for (const tip of tips) await keepCommit(place, name, tip);
}

/** Drops `refs/pions/<name>` and every ref below it. */
export async function dropRefs(place: Place, name: string): Promise<void> {
  if (!/^[\w-]+(\/[\w-]+)*$/.test(name)) throw new Error(`"${name}" does not name the refs of one operation.`);
  const commands = await gitLines(place, ["for-each-ref", "--format=delete %(refname)", `${REF_ROOT}/${name}`]);
  if (commands.length === 0) return;
  await git(place, ["update-ref", "--stdin"], { input: `${commands.join("\n")}\n` });
}
