import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { readIfPresent } from "../base/files.ts";

/** The top folder of the checkout or linked worktree that holds `folder`. */
export function findCheckout(folder: string): string | undefined {
  if (statSync(join(folder, ".git"), { throwIfNoEntry: false })) return folder;
  return folder === dirname(folder) ? undefined : findCheckout(dirname(folder));
}

/**
 * The main git checkout, shared by its worktrees; outside git, the folder itself.
 * Every Pi start and every command asks, so this reads git's pointer files instead of running git.
 */
export function findRepository(cwd: string): string {
  const folder = realpathSync(cwd);
  const checkout = findCheckout(folder);
  if (!checkout) return folder;
  const pointer = join(checkout, ".git");
  if (statSync(pointer).isDirectory()) return checkout;
  const gitFolder = resolve(
    checkout,
    readFileSync(pointer, "utf8")
      .replace(/^gitdir: /, "")
      .trimEnd(),
  );
  const shared = readIfPresent(join(gitFolder, "commondir"));
  if (!shared) return checkout;
  const common = realpathSync(resolve(gitFolder, shared.toString().trimEnd()));
  return basename(common) === ".git" ? dirname(common) : common;
}
