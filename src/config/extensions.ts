import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import { unlessMissing } from "../base/files.ts";
import { oneLine } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import type { LoadedExtension } from "../pi/setup.ts";
import type { UserOnlySettings } from "./settings.ts";

/** Pions shows a worker's state itself. With this loaded, a restarted Herdr would reopen the session in a bare Pi. */
const HERDR_INTEGRATION = "herdr-agent-state.ts";

function canonical(path: string): string {
  return unlessMissing(() => realpathSync(path)) ?? path;
}

/** A package's source without its version or ref, and without the parts that its spellings differ in. */
function packageName(source: string): string {
  return source
    .replace(/^git:(?!\/\/)/, "")
    .replace(/^\w+:\/\//, "")
    .replace(/^git@([^:/]+)[:/]/, "$1/")
    .replace(/(?<!^npm:)[@#].*$/, "")
    .replace(/\.git$/, "");
}

/** The loaded extensions that `name` stands for: a package as Pi's settings have it, a file, or a file's folder. */
function named(name: string, loaded: readonly LoadedExtension[], folders: readonly string[]): string[] {
  const places = folders.map((folder) => canonical(resolve(folder, name.replace(/^~(?=\/)/, homedir()))));
  const isNamed = ({ path, source, packageFolder }: LoadedExtension): boolean => {
    if (path.startsWith("builtin:")) return path === name;
    if (source !== undefined && packageName(source) === packageName(name)) return true;
    return [path, packageFolder ?? dirname(path)].some((own) => places.includes(canonical(own)));
  };
  return loaded.filter(isNamed).map(({ path }) => path);
}

/** The files that `extensions` names. Relative paths start in one of `folders`. */
export function findNamed(
  names: readonly string[],
  loaded: readonly LoadedExtension[],
  folders: readonly string[],
): string[] {
  const paths = names.flatMap((given) => {
    const name = given.trim();
    const found = named(name, loaded, folders);
    if (found.length > 0) return found;
    const problem = /(^npm:|\/)pions(\.git)?(@.*)?$/.test(name)
      ? 'is Pions itself. Remove it; "maxDepth" is what lets workers delegate.'
      : "is not one of the other extensions that this Pi has loaded. Install or enable it and run /reload, or remove it.";
    throw new Refusal("invalid_config", `"${oneLine(name, 200)}" in "extensions" ${problem}`);
  });
  return [...new Set(paths)];
}

/** What a worker loads: all that its caller has, less what the user's own file skips. */
export function inheritedExtensions(
  loaded: readonly LoadedExtension[],
  namedPaths: readonly string[] | undefined,
  { skipExtensions }: UserOnlySettings,
  agentFolder: string,
): string[] {
  const skips = [skipExtensions].flat().map((name) => name.trim());
  const skipped = skips.flatMap((name) => named(name, loaded, [agentFolder]));
  return loaded
    .map(({ path }) => path)
    .filter((path) => !skipped.includes(path) && basename(path) !== HERDR_INTEGRATION)
    .filter((path) => !skips.includes("*") || namedPaths?.includes(path));
}
