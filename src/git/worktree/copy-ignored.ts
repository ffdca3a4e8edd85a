import { realpath, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { blobIdOf, exists, findFiles, statOf, unlessMissing } from "../disk.ts";
import { foldersAbove, isAtOrUnder, isDependency, sortedOnce, withoutSlash } from "../paths.ts";
import { filterPooled, mapPooled } from "../pool.ts";
import { gitFields, type Place } from "../run.ts";
import { readStatus } from "../status.ts";
import { pathsOf } from "../trees.ts";
import { type Copy, copyFileOrLink, copyFolders } from "./copy-files.ts";
import { findLinks, repointLink } from "./links.ts";
import { type Manifest, NOTHING_COPIED, readManifest, writeManifest } from "./manifest.ts";
import { inside, isPopulated, submodulesOf } from "./submodules.ts";

export interface CopyReport {
  readonly dependencies: readonly string[];
  readonly included: readonly string[];
  /** Ignored paths of the checkout that the worktree lacks, wholly or in part. A folder ends in a slash. */
  readonly leftOut: readonly string[];
  readonly moreLeftOut: number;
}

const MAX_LEFT_OUT = 50;
const INCLUDE_FILE = ".worktreeinclude";

/**
 * The second phase: private copies of ignored `node_modules`, and the ignored files that `.worktreeinclude` lists.
 * Run again, it keeps what it copied before, and starts over on dependencies whose copy was cut short.
 * `onListed` gets the report before the copying begins.
 */
export async function copyIgnored(
  checkout: Place,
  path: string,
  onListed?: (report: CopyReport) => void,
): Promise<CopyReport> {
  const roots = { from: await realpath(checkout.cwd), to: await realpath(path) };
  const worktree = { ...checkout, cwd: roots.to };
  const [earlier, ignored, listed] = await Promise.all([
    dropUnfinishedCopies(worktree),
    listIgnored(checkout, worktree),
    listIncluded(checkout),
  ]);
  const ignoredPaths = new Set(ignored.map(withoutSlash));
  const isFree = (name: string) => hasRoomFor(roots.to, name);
  const dependencies = await filterPooled([...ignoredPaths].filter(isDependency), isFree);
  const wanted = listed.filter((name) => isAtOrUnder(name, ignoredPaths) && !isDependency(name));
  const included = await withIds(roots.from, await filterPooled(wanted, isFree));

  const copies = {
    dependencies: sortedOnce([...earlier.dependencies, ...dependencies]),
    included: [...earlier.included, ...included],
  };
  // Written first, so that not even an interrupted copy is ever recorded as work.
  await writeManifest(worktree, { ...copies, unfinished: dependencies });
  const report = reportOf(copies.dependencies, sortedOnce(pathsOf(copies.included)), ignored);
  onListed?.(report);
  await copyPaths(roots, [...dependencies, ...pathsOf(included)], checkout.signal);
  await writeManifest(worktree, { ...copies, unfinished: [] });
  return report;
}

/** Gives a worktree the dependencies of `source` in place of those that it has. */
export async function replaceDependencies(source: Place, path: string): Promise<void> {
  const worktree = { ...source, cwd: path };
  const manifest = await readManifest(worktree);
  await writeManifest(worktree, { ...manifest, unfinished: manifest.dependencies });
  await copyIgnored(source, path);
}

/** Copies the ignored files at or under these paths into a new worktree, for whatever must find them from its start. */
export async function copyIgnoredAt(
  checkout: Place,
  path: string,
  paths: readonly string[],
  isWanted: (name: string) => boolean,
): Promise<void> {
  const present = await filterPooled(paths, (name) => exists(join(checkout.cwd, name)));
  if (present.length === 0) return;
  const roots = { from: await realpath(checkout.cwd), to: await realpath(path) };
  const ignored = await gitFields(checkout, [
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--exclude-standard",
    "--",
    ...present,
  ]);
  const wanted = ignored.filter((name) => isWanted(name) && !isDependency(name));
  const included = await withIds(roots.from, await filterPooled(wanted, (name) => hasRoomFor(roots.to, name)));
  await writeManifest({ ...checkout, cwd: roots.to }, { ...NOTHING_COPIED, included });
  await copyPaths(roots, pathsOf(included), checkout.signal);
}

async function dropUnfinishedCopies(worktree: Place): Promise<Manifest> {
  const manifest = await readManifest(worktree);
  await mapPooled(manifest.unfinished, (name) => rm(join(worktree.cwd, name), { recursive: true, force: true }));
  return manifest;
}

async function withIds(root: string, paths: readonly string[]): Promise<Manifest["included"]> {
  const files = await findFiles(root, paths);
  return mapPooled([...files], async ([path, stats]) => ({ path, id: await blobIdOf(join(root, path), stats) }));
}

function reportOf(dependencies: string[], included: string[], ignored: readonly string[]): CopyReport {
  const copied = new Set([...dependencies, ...included]);
  const leftOut = ignored.filter((name) => !copied.has(withoutSlash(name)));
  const moreLeftOut = Math.max(0, leftOut.length - MAX_LEFT_OUT);
  return { dependencies, included, leftOut: leftOut.slice(0, MAX_LEFT_OUT), moreLeftOut };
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

async function copyPaths(roots: Copy, names: readonly string[], signal?: AbortSignal): Promise<void> {
  const folders: Copy[] = [];
  const links: Copy[] = [];
  await mapPooled(names, async (name) => {
    signal?.throwIfAborted();
    const copy = { from: await sourceOf(join(roots.from, name)), to: join(roots.to, name) };
    const stats = await statOf(copy.from);
    if (stats?.isDirectory()) folders.push(copy);
    else if (stats) await copyFileOrLink(copy, stats);
    if (stats?.isSymbolicLink()) links.push(copy);
  });
  const [nestedLinks] = await Promise.all([findLinks(folders, signal), copyFolders(folders, signal)]);
  const twins = [roots, ...folders];
  await mapPooled([...links, ...nestedLinks], (link) => repointLink(link, twins));
}

/** A linked `node_modules` is copied too: through a link, an install would empty the original. */
async function sourceOf(path: string): Promise<string> {
  if (basename(path) !== "node_modules") return path;
  return (await unlessMissing(realpath(path))) ?? path;
}
