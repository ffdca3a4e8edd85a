import { join } from "node:path";
import { blobIdOf, findFiles } from "../disk.ts";
import { foldersAbove, isDependency, withoutSlash } from "../paths.ts";
import { filterPooled, mapPooled } from "../pool.ts";
import { gitFields, type Place } from "../run.ts";
import { readStatus } from "../status.ts";
import { pathsOf } from "../trees.ts";
import type { Manifest } from "./manifest.ts";

/** Ignored paths that `tree` does not hold, besides dependencies and included files that are as they were copied. */
export async function ignoredOutputs(worktree: Place, tree: string, manifest: Manifest): Promise<string[]> {
  const [{ ignored }, edited] = await Promise.all([readStatus(worktree), editedCopies(worktree, manifest)]);
  const included = new Set(pathsOf(manifest.included));
  const suspects = ignored.filter((path) => !isDependency(path) && !included.has(path));
  if (suspects.length === 0) return edited;

  const held = await gitFields(worktree, ["ls-tree", "-r", "-z", "--name-only", tree]);
  const known = new Set([...included, ...held]);
  const knownFolders = new Set([...known].flatMap(foldersAbove));
  const outputs = await mapPooled(suspects, async (path) => {
    if (!knownFolders.has(withoutSlash(path))) return [path];
    return gitFields(worktree, ["ls-files", "-z", "--others", "--", path]);
  });
  return [...edited, ...outputs.flat().filter((path) => !known.has(path) && !isDependency(path))];
}

async function editedCopies(worktree: Place, { included }: Manifest): Promise<string[]> {
  const files = await findFiles(worktree.cwd, pathsOf(included));
  const latestIds = new Map(included.map(({ path, id }) => [path, id]));
  return filterPooled([...files.keys()], async (path) => {
    const stats = files.get(path);
    // A link may have been repointed when it was copied, and holds no content of its own.
    return stats?.isFile() === true && (await blobIdOf(join(worktree.cwd, path), stats)) !== latestIds.get(path);
  });
}
