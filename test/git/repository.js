import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import {
  applyPlan,
  chooseBranch,
  copyIgnored,
  createWorktree,
  planLanding,
  recordWork,
  takeSnapshot,
} from "../../src/git/index.ts";

export const link = (target) => ({ link: target });
export const executable = (text) => ({ executable: text });
export const lines = (...texts) => `${texts.join("\n")}\n`;

/** A folder to run git in, which is also a `Place`. The layer's own calls have no identity. */
export function folderAt(cwd, home) {
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1", GIT_CEILING_DIRECTORIES: home };
  const user = ["user.name=User", "user.email=user@example.com", "protocol.file.allow=always"].flatMap((one) => [
    "-c",
    one,
  ]);
  const git = (...args) =>
    execFileSync("git", [...user, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  const write = (files) => {
    for (const [name, content] of Object.entries(files)) writeOne(join(cwd, name), content);
  };
  const commit = (files = {}) => {
    write(files);
    git("add", "-A");
    git("commit", "--allow-empty", "-qm", "A commit");
    return git("rev-parse", "HEAD");
  };
  return { cwd, env, home, git, write, commit, path: (name) => join(cwd, name), files: () => readAll(cwd) };
}

/** `null` deletes. Text is Latin-1, so that any byte can be written and compared. */
function writeOne(path, content) {
  const stats = fs.existsSync(path) ? fs.lstatSync(path) : undefined;
  if (!stats?.isFile() || typeof content !== "string") fs.rmSync(path, { recursive: true, force: true });
  if (content === null) return;
  fs.mkdirSync(dirname(path), { recursive: true });
  if (typeof content.link === "string") fs.symlinkSync(content.link, path);
  else
    fs.writeFileSync(path, content.executable ?? content, {
      encoding: "latin1",
      mode: content.executable ? 0o755 : 0o644,
    });
}

function readAll(root, prefix = "") {
  const files = {};
  for (const entry of fs.readdirSync(join(root, prefix), { withFileTypes: true })) {
    const name = prefix + entry.name;
    const path = join(root, name);
    if (entry.name === ".git") continue;
    if (entry.isDirectory()) Object.assign(files, readAll(root, `${name}/`));
    else if (entry.isSymbolicLink()) files[name] = link(fs.readlinkSync(path));
    else if (fs.statSync(path).mode & 0o100) files[name] = executable(fs.readFileSync(path, "latin1"));
    else files[name] = fs.readFileSync(path, "latin1");
  }
  return files;
}

export function emptyFolder() {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "pions-git-")));
  onTestFinished(() => fs.rmSync(home, { recursive: true, force: true }));
  fs.mkdirSync(join(home, "checkout"));
  return folderAt(join(home, "checkout"), home);
}

export function repository(files = { "a.txt": "a\n" }, initFlags = []) {
  const checkout = emptyFolder();
  checkout.git("init", "-q", "-b", "main", "--template=", ...initFlags);
  checkout.commit(files);
  return checkout;
}

export function withSubmodule(files = { "lib.txt": "lib\n" }) {
  const library = repository(files);
  const checkout = repository();
  checkout.git("submodule", "add", library.cwd, "vendor/lib");
  checkout.commit();
  fs.rmSync(library.cwd, { recursive: true });
  return checkout;
}

export async function worktreeOf(checkout, id = "one") {
  const base = await takeSnapshot(checkout);
  const branch = await chooseBranch(checkout, id);
  const path = join(checkout.home, "worktrees", id);
  const created = await createWorktree(checkout, { path, branch, ...base });
  const worktree = folderAt(path, checkout.home);
  const record = () => recordWork(worktree, { base, ref: `${id}/work` });
  return { ...worktree, base, branch, created, record };
}

export async function readyWorktreeOf(checkout) {
  const worktree = await worktreeOf(checkout);
  return { ...worktree, report: await copyIgnored(checkout, worktree.cwd) };
}

/** The trees of a worker that wrote `files`. */
export async function workOn(checkout, files) {
  const worktree = await worktreeOf(checkout);
  worktree.write(files);
  const { tree } = await worktree.record();
  return { base: worktree.base.tree, work: tree, worktree };
}

export async function land(checkout, trees) {
  const planned = await planLanding(checkout, trees);
  if (planned.type !== "ready") throw new Error(`Conflicts: ${JSON.stringify(planned.conflicts)}`);
  const outcome = await applyPlan(checkout, planned.plan);
  if (outcome.type !== "finished") throw new Error(`Not landed: ${JSON.stringify(outcome)}`);
  return planned.plan;
}

export function namesIn(place, tree) {
  return place.git("ls-tree", "-r", "-z", "--name-only", tree).split("\0").filter(Boolean);
}

/** What Pions must never change in a checkout. */
export function gitStateOf(checkout) {
  const index = fs.readFileSync(checkout.path(".git/index"), "hex");
  return {
    index,
    head: checkout.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
    stash: checkout.git("stash", "list"),
  };
}
