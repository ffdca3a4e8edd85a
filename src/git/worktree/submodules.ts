import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { exists, unlessMissing } from "../disk.ts";
import { isDependency } from "../paths.ts";
import { filterPooled, mapPooled } from "../pool.ts";
import { findCommit } from "../repository.ts";
import { git, gitFields, type Place } from "../run.ts";
import { readStatus } from "../status.ts";
import { MODE, pathsOf } from "../trees.ts";

interface Submodule {
  readonly path: string;
  readonly commit: string;
}

export async function submodulesOf(place: Place, tree: string): Promise<Submodule[]> {
  const lines = await gitFields(place, ["ls-tree", "-r", "-d", "-z", tree]);
  return lines
    .filter((line) => line.startsWith(MODE.submodule))
    .map((line) => {
      const tab = line.indexOf("\t");
      return { path: line.slice(tab + 1), commit: line.slice(line.lastIndexOf(" ", tab) + 1, tab) };
    });
}

export function inside(place: Place, path: string): Place {
  return { ...place, cwd: join(place.cwd, path) };
}

export function isPopulated(submodule: Place): Promise<boolean> {
  return exists(join(submodule.cwd, ".git"));
}

/** Clones from the checkout's own submodules, so with no network. Gives those that the checkout cannot supply. */
export async function cloneSubmodules(checkout: Place, worktree: Place, tree: string): Promise<string[]> {
  const missing = await mapPooled(await submodulesOf(worktree, tree), async ({ path, commit }) => {
    const source = inside(checkout, path);
    const clone = inside(worktree, path);
    const isAvailable = (await isPopulated(source)) && (await findCommit(source, commit)) !== undefined;
    if (!isAvailable) return [path];
    await git(worktree, ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", source.cwd, clone.cwd], {
      config: ["protocol.file.allow=always"],
    });
    await git(clone, ["checkout", "--quiet", "--force", "--detach", commit]);
    const nested = await cloneSubmodules(source, clone, commit);
    return nested.map((name) => `${path}/${name}`);
  });
  return missing.flat();
}

export async function editedSubmodules(worktree: Place, tree: string): Promise<string[]> {
  const submodules = await submodulesOf(worktree, tree);
  const edited = await filterPooled(submodules, ({ path, commit }) => isEdited(inside(worktree, path), commit));
  return pathsOf(edited);
}

async function isEdited(submodule: Place, commit: string): Promise<boolean> {
  if (!(await isPopulated(submodule))) {
    const names = await unlessMissing(readdir(submodule.cwd));
    return Boolean(names?.length);
  }
  if ((await findCommit(submodule, "HEAD")) !== commit) return true;
  const { uncommitted, ignored } = await readStatus(submodule);
  if (uncommitted.length > 0 || !ignored.every(isDependency)) return true;
  const ownCommit = await git(submodule, [
    "rev-list",
    "-1",
    "--all",
    "--reflog",
    "--not",
    commit,
    "--remotes",
    "--tags",
  ]);
  if (ownCommit) return true;
  const nested = await editedSubmodules(submodule, commit);
  return nested.length > 0;
}

export async function emptySubmodules(worktree: Place): Promise<string[]> {
  const paths = (await submodulesOf(worktree, "HEAD")).map(({ path }) => path);
  return filterPooled(paths, async (path) => !(await isPopulated(inside(worktree, path))));
}
