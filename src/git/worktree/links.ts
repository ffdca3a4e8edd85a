import { readlink, realpath, symlink, unlink } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { codeOf } from "../../base/refusal.ts";
import { unlessMissing } from "../disk.ts";
import { mapPooled } from "../pool.ts";
import { runProgram } from "../program.ts";
import { splitFields } from "../run.ts";
import type { Copy } from "./copy-files.ts";

/** Where each link under `folders` is, and where its copy will be. */
export async function findLinks(folders: readonly Copy[], signal?: AbortSignal): Promise<Copy[]> {
  const found = await mapPooled(folders, async ({ from, to }) => {
    const { stdout } = await runProgram("find", [from, "-type", "l", "-print0"], { signal });
    return splitFields(stdout).map((link) => ({ from: link, to: join(to, relative(from, link)) }));
  });
  return found.flat();
}

/** Makes a copied link lead to the worktree's twin of its target, or to the same target if that has no twin. */
export async function repointLink(link: Copy, twins: readonly Copy[]): Promise<void> {
  const text = await readlink(link.from);
  const target = resolve(dirname(link.from), text);
  const twin = twinOf(target, twins) ?? twinOf(await followed(target), twins);
  if (resolve(dirname(link.to), text) === (twin ?? target)) return;
  await unlink(link.to);
  await symlink(twin ? relative(dirname(link.to), twin) || "." : target, link.to);
}

function twinOf(path: string, twins: readonly Copy[]): string | undefined {
  const pair = twins.find(({ from }) => path === from || path.startsWith(`${from}/`));
  return pair && join(pair.to, relative(pair.from, path));
}

/** A link can reach the checkout by way of another, as after `npm link`. */
async function followed(path: string): Promise<string> {
  try {
    return (await unlessMissing(realpath(path))) ?? path;
  } catch (error) {
    if (codeOf(error) === "ELOOP" || codeOf(error) === "EACCES") return path;
    throw error;
  }
}
