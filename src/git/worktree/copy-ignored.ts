import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { blobIdOf, exists, findFiles, statOf, unlessMissing } from "../disk.ts";
import { foldersAbove, isAtOrUnder, isDependency, withoutSlash } from "../paths.ts";
import { filterPooled, mapPooled } from "../pool.ts";
import { gitFields, type Place } from "../run.ts";
import { readStatus } from "../status.ts";
import { type Copy, copyAll } from "./copy-files.ts";
import { findLinks, repointLink } from "./links.ts";
import { writeManifest } from "./manifest.ts";
import { inside, isPopulated, submodulesOf } from "./submodules.ts";

export interface CopyReport {
  readonly dependencies: readonly string[];
  readonly included: readonly string[];
  /** Ignored paths of the checkout that the worktree lacks, wholly or in part. A folder ends in a slash. */
  readonly leftOut: readonly string[];
  readonly moreLeftOut: number;
}

export const MAX_LEFT_OUT = 50;
const INCLUDE_FILE = ".worktreeinclude";

/** The second phase: private copies of ignored `node_modules`, and the ignored files that `.worktreeinclude` lists. */
export async function copyIgnored(checkout: Place, path: string): Promise<CopyReport> {
  const roots = { from: await realpath(checkout.cwd), to: await realpath(path) };
  const worktree = { ...checkout, cwd: roots.to };
  const [ignored, listed] = await Promise.all([listIgnored(checkout, worktree), listIncluded(checkout)]);
  const ignoredPaths = new Set(ignored.map(withoutSlash));
  const isFree = (name: string) => hasRoomFor(roots.to, name);
  const dependencies = await filterPooled([...ignoredPaths].filter(isDependency), isFree);
  const wanted = listed.filter((name) => isAtOrUnder(name, ignoredPaths) && !isDependency(name));
  const included = await findFiles(roots.from, await filterPooled(wanted, isFree));

  // Written first, so that not even an interrupted copy is ever recorded as work.
  const digests = await mapPooled([...included], async ([name, stats]) => {
    return { path: name, id: await blobIdOf(join(roots.from, name), stats) };
  });
  await writeManifest(worktree, { dependencies, included: digests });
  await copyPaths(roots, dependencies, [...included.keys()], checkout.signal);

  const copied = new Set([...dependencies, ...included.keys()]);
  const leftOut = ignored.filter((name) => !copied.has(withoutSlash(name)));
  return {
    dependencies,
    included: [...included.keys()].sort(),
    leftOut: leftOut.slice(0, MAX_LEFT_OUT),
    moreLeftOut: Math.max(0, leftOut.length - MAX_LEFT_OUT),
  };
}

async function listIgnored(checkout: Place, worktree: Place): Promise<string[]> {
  const [{ ignored }, submodules] = await Promise.all([readStatus(checkout), submodulesOf(worktree, "HEAD")]);
  const nested = await mapPooled(submodules, async ({ path }) => {
    const isInBoth = (await isPopulated(inside(checkout, path))) && (await isPopulated(inside(worktree, path)));
    const names = isInBoth ? await listIgnored(inside(checkout, path), inside(worktree, path)) : [];
    return names.map((name) => `${path}/${name}`);
  });
  return [...ignored, ...nested.flat()];
}

async function listIncluded(checkout: Place): Promise<string[]> {
  if (!(await exists(join(checkout.cwd, INCLUDE_FILE)))) return [];
  return gitFields(checkout, ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${INCLUDE_FILE}`]);
}

/** Another operation's tree may have a file there, or a link above it that would lead the copy elsewhere. */
async function hasRoomFor(root: string, path: string): Promise<boolean> {
  for (const folder of foldersAbove(path)) {
    const stats = await statOf(join(root, folder));
    if (stats && !stats.isDirectory()) return false;
  }
  return !(await exists(join(root, path)));
}

async function copyPaths(roots: Copy, dependencies: string[], included: string[], signal?: AbortSignal): Promise<void> {
  const files: Copy[] = [];
  const folders: Copy[] = [];
  const links: Copy[] = [];
  await mapPooled([...dependencies, ...included], async (name) => {
    const copy = { from: join(roots.from, name), to: join(roots.to, name) };
    // A linked `node_modules` is copied too: through a link, an install would empty the original.
    const real = /(^|\/)node_modules$/.test(name) ? await unlessMissing(realpath(copy.from)) : undefined;
    const stats = await statOf(real ?? copy.from);
    if (stats?.isDirectory()) folders.push({ from: real ?? copy.from, to: copy.to });
    else if (stats) files.push(copy);
    if (stats?.isSymbolicLink()) links.push(copy);
  });
  const [nestedLinks] = await Promise.all([findLinks(folders, signal), copyAll(files, folders, signal)]);
  const twins = [roots, ...folders];
  await mapPooled([...links, ...nestedLinks], (link) => repointLink(link, twins));
}
