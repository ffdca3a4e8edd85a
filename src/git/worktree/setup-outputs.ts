// What a worktree's `setup` made is no work of the worker's, for as long as the worker leaves it alone.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { unlessMissing } from "../disk.ts";
import { filterPooled } from "../pool.ts";
import { runProgram } from "../program.ts";
import { gitFolder } from "../repository.ts";
import type { Place } from "../run.ts";
import { writeTree } from "../snapshot.ts";
import { type Change, changesBetween } from "../trees.ts";

/** For each path that git tracks or would, its mode and blob. The file's own time says when the setup ended. */
const Entries = v.record(v.string(), v.string());

interface SetupOutputs {
  made(change: Change): boolean;
  /** Those of these ignored paths in which something has changed since the setup. */
  without(ignored: readonly string[]): Promise<string[]>;
}

const entryOf = ({ after }: Change): string => `${after.mode} ${after.id}`;

async function notePath(worktree: Place): Promise<string> {
  return join(await gitFolder(worktree), "pions-setup.json");
}

/** `tree` is what the worktree held before the setup. */
export async function noteSetupOutputs(worktree: Place, tree: string): Promise<void> {
  const written = await writeTree(worktree, { base: tree });
  const changes = await changesBetween(worktree, tree, written.tree);
  const entries = Object.fromEntries(changes.map((change) => [change.path, entryOf(change)]));
  await writeFile(await notePath(worktree), JSON.stringify(entries));
}

export async function readSetupOutputs(worktree: Place): Promise<SetupOutputs> {
  const note = await notePath(worktree);
  const text = await unlessMissing(readFile(note, "utf8"));
  const entries = v.parse(Entries, JSON.parse(text ?? "{}"));
  const hasChanged = async (path: string): Promise<boolean> => {
    const args = [join(worktree.cwd, path), "-cnewer", note, "-print", "-quit"];
    const { code, stdout } = await runProgram("find", args, { answers: [1] });
    return code !== 0 || stdout.length > 0;
  };
  return {
    made: (change) => entries[change.path] === entryOf(change),
    without: async (ignored) => (text === undefined ? [...ignored] : filterPooled(ignored, hasChanged)),
  };
}
