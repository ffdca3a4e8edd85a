import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../disk.ts";
import { findCommit, gitFolder } from "../repository.ts";
import { gitLines, type Place } from "../run.ts";

export interface History {
  /** Tips of the worker's commits that `HEAD` does not reach, amended and reset ones included. */
  readonly strayTips: readonly string[];
  /** The branches or detached commits on which the worker left commits behind by switching away. */
  readonly elsewhere: readonly string[];
  readonly stashes: readonly string[];
}

interface Move {
  readonly commit: string;
  readonly subject: string;
}

const SWITCH = /^checkout: moving from (\S+) to (\S+)/;
const MAKES_NO_COMMIT = /^(checkout:|reset:|rebase.*\((start|abort)\)|$)|: Fast-forward$/;

/** Reads the log of the worktree's own `HEAD`, which is deleted with the worktree. */
export async function readHistory(worktree: Place, head: string, branch: string | undefined): Promise<History> {
  const moves = await readMoves(worktree);
  const made = moves.filter(({ subject }) => !MAKES_NO_COMMIT.test(subject)).map(({ commit }) => commit);
  const input = [...made, `^${head}`, ""].join("\n");
  const lines = await gitLines(worktree, ["rev-list", "--parents", "--stdin"], { input });
  const unreached = new Set(lines.flatMap((line) => line.split(" ", 1)));
  const parents = new Set(lines.flatMap((line) => line.split(" ").slice(1)));
  const stray = new Set(made.filter((commit) => unreached.has(commit)));

  const elsewhere: string[] = [];
  for (const [index, { commit }] of moves.entries()) {
    const next = moves[index + 1];
    const name = next ? next.subject.match(SWITCH)?.[1] : commit;
    if (name && stray.has(commit)) elsewhere.push(name);
  }
  return {
    strayTips: [...stray].filter((commit) => !parents.has(commit)),
    elsewhere,
    stashes: await findStashes(worktree, moves, branch),
  };
}

/** Oldest first. */
async function readMoves(worktree: Place): Promise<Move[]> {
  if (!(await findCommit(worktree, "HEAD"))) return readMovesFromFile(worktree);
  const lines = await gitLines(worktree, ["log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--"]);
  return lines.reverse().map((line) => {
    const space = line.indexOf(" ");
    return { commit: line.slice(0, space), subject: line.slice(space + 1) };
  });
}

/** Git does not show the log of a `HEAD` that is on a branch with no commit. */
async function readMovesFromFile(worktree: Place): Promise<Move[]> {
  const text = await unlessMissing(readFile(join(await gitFolder(worktree), "logs", "HEAD"), "utf8"));
  const entries = text?.matchAll(/^\S+ (\S+) [^\t\n]*\t?(.*)$/gm) ?? [];
  return Array.from(entries, ([, commit = "", subject = ""]) => ({ commit, subject }));
}

/** All worktrees share one stash. An entry is this one's if it was made on a branch and a commit that it was on. */
async function findStashes(worktree: Place, moves: readonly Move[], branch: string | undefined): Promise<string[]> {
  if (!(await findCommit(worktree, "refs/stash"))) return [];
  const commits = new Set(moves.map(({ commit }) => commit));
  const visited = moves.flatMap(({ subject }) => subject.match(SWITCH)?.slice(1) ?? []);
  const wasDetached = branch === undefined || visited.some((name) => commits.has(name));
  const branches = new Set([branch, ...visited, ...(wasDetached ? ["(no branch)"] : [])]);
  const lines = await gitLines(worktree, ["log", "--walk-reflogs", "--format=%H %P%x09%s", "refs/stash", "--"]);
  return lines.flatMap((line) => {
    const [, stash, parent = "", name = ""] = line.match(/^(\S+) (\S+)[^\t]*\t(?:WIP on|On) ([^:]+):/) ?? [];
    return stash && commits.has(parent) && branches.has(name) ? [stash] : [];
  });
}
