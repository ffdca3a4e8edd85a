import { existsSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import type { Worktree } from "../operation/configuration.ts";
import { MAX_EVIDENCE_ENTRIES, type WorktreeChanges } from "../operation/evidence.ts";

let previous: Promise<unknown> = Promise.resolve();

/** One command at a time, because git fails on a sibling worktree that is half made. */
export function git(cwd: string, args: readonly string[], env?: Environment): Promise<string> {
  const run = previous.then(async () => {
    const { execa } = await import("execa");
    const result = await execa("git", args, { cwd, env, stdin: "ignore", timeout: 300_000, reject: false });
    if (result.failed) throw new Error(`git ${args[0]} failed: ${result.stderr || result.shortMessage}`);
    return result.stdout;
  });
  previous = Promise.allSettled([run]);
  return run;
}

/** A follow-up finds its thread's worktree as it was left, or makes it again if it was removed. */
export async function ensureWorktree(
  repository: string,
  { path, branch, base }: Worktree,
  env: Environment,
): Promise<void> {
  if (existsSync(path)) return;
  const hasBranch = (await git(repository, ["branch", "--list", branch], env)) !== "";
  await git(
    repository,
    ["worktree", "add", "--force", ...(hasBranch ? [path, branch] : ["-b", branch, path, base])],
    env,
  );
}

export async function changesIn({ path, base }: Worktree): Promise<WorktreeChanges> {
  const commits = Number(await git(path, ["rev-list", "--count", `${base}..HEAD`]));
  const changed = await git(path, ["diff", "--name-only", "-z", base]);
  const added = await git(path, ["ls-files", "--others", "--exclude-standard", "-z"]);
  const files = `${changed}${added}`.split("\0").filter(Boolean);
  const head = (await git(path, ["branch", "--show-current"])) || (await git(path, ["rev-parse", "HEAD"]));
  const isDirty = (await git(path, ["status", "--porcelain", "--untracked-files"])) !== "";
  return {
    head,
    commits,
    isDirty,
    files: files.slice(0, MAX_EVIDENCE_ENTRIES),
    moreFiles: Math.max(0, files.length - MAX_EVIDENCE_ENTRIES),
  };
}

/** Removes the worktree and its branch only if both are exactly as they were made, with not even an ignored file. */
export async function removeIfUntouched(repository: string, { path, branch, base }: Worktree): Promise<void> {
  const tips = await git(path, ["rev-parse", "HEAD", `refs/heads/${branch}`]);
  if (tips !== `${base}\n${base}` || (await git(path, ["status", "--porcelain", "--ignored", "--untracked-files"])))
    return;
  await git(repository, ["worktree", "remove", path]);
  await git(repository, ["update-ref", "-d", `refs/heads/${branch}`, base]);
}
