import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import {
  createWorktree,
  emptyTrash,
  folderBytes,
  isWorktreeReady,
  removeWorktree,
  takeSnapshot,
} from "../../src/git/index.ts";
import { executable, folderAt, link, repository, withSubmodule, worktreeOf } from "./repository.js";

const remove = (checkout, { cwd, branch }) => removeWorktree(checkout, { path: cwd, branch });

test("a worktree has the checkout's files", async () => {
  const checkout = repository({ ".gitattributes": "* text=auto\n", edited: "1", deleted: "1" });
  checkout.write({ edited: executable("2"), deleted: null, dos: "a\r\n", linked: link("edited") });
  expect((await worktreeOf(checkout)).files()).toEqual(checkout.files());
});

test("uncommitted work is still uncommitted on the new branch", async () => {
  const checkout = repository();
  checkout.write({ "a.txt": "edited", new: "1" });
  const worktree = await worktreeOf(checkout);
  expect(worktree.git("status", "--short", "--branch")).toBe("## pions/one\n M a.txt\n?? new");
});

test.each([
  ["pions", "pions-one"],
  ["pions/one", "pions/one-2"],
])("beside a branch named %s, the branch is %s", async (existing, chosen) => {
  const checkout = repository();
  checkout.git("branch", existing);
  expect((await worktreeOf(checkout)).git("branch", "--show-current")).toBe(chosen);
});

test("eight worktrees can be made at once", async () => {
  const checkout = repository();
  const worktrees = await Promise.all([..."abcdefgh"].map((id) => worktreeOf(checkout, id)));
  expect(worktrees.map((worktree) => worktree.files())).toEqual(Array(8).fill(checkout.files()));
});

async function startSlowCheckout() {
  const checkout = repository({ ".gitattributes": "slow filter=slow\n", slow: "1" });
  const base = await takeSnapshot(checkout);
  const started = join(checkout.home, "started");
  checkout.git("config", "filter.slow.smudge", `case $PWD in */stuck) touch ${started}; sleep 100;; esac; cat`);
  const controller = new AbortController();
  const path = join(checkout.home, "stuck");
  const slow = createWorktree({ ...checkout, signal: controller.signal }, { path, branch: "stuck", ...base });
  await expect.poll(() => existsSync(started)).toBe(true);
  const cancel = () => {
    controller.abort(new Error("Cancelled"));
    return expect(slow).rejects.toThrow("Cancelled");
  };
  return { checkout, path, cancel };
}

test("a worktree does not wait for another's slow checkout", async () => {
  const { checkout, cancel } = await startSlowCheckout();
  expect((await worktreeOf(checkout)).files().slow).toBe("1");
  await cancel();
});

test("a worktree whose checkout has not ended is not ready", async () => {
  const { checkout, path, cancel } = await startSlowCheckout();
  expect(await isWorktreeReady({ ...checkout, cwd: path })).toBe(false);
  await cancel();
});

test("a cancel interrupts a slow checkout and leaves no worktree or branch", async () => {
  const { checkout, cancel } = await startSlowCheckout();
  await cancel();
  expect(checkout.git("worktree", "list") + checkout.git("branch")).not.toContain("stuck");
});

test("submodules come from the checkout when their origin is out of reach", async () => {
  const worktree = await worktreeOf(withSubmodule());
  expect(worktree.files()["vendor/lib/lib.txt"]).toBe("lib\n");
});

test("a submodule that the checkout lacks is named", async () => {
  const checkout = withSubmodule();
  checkout.git("submodule", "deinit", "--all");
  expect((await worktreeOf(checkout)).created.missingSubmodules).toEqual(["vendor/lib"]);
});

test("a sparse checkout's worktree has the same files, and no changes", async () => {
  const checkout = repository({ "in/a": "1", "out/b": "1", "out/c": "1" });
  checkout.git("sparse-checkout", "set", "in");
  checkout.write({ "out/new": "1", "out/c": "2" });
  const worktree = await worktreeOf(checkout);
  expect(worktree.files()).toEqual(checkout.files());
  expect((await worktree.record()).files).toEqual([]);
});

test.each(["removed", "deleted by hand"])("a worktree that was %s is made again from its record", async (how) => {
  const checkout = repository();
  const worktree = await worktreeOf(checkout);
  worktree.commit({ committed: "1" });
  worktree.write({ uncommitted: "1" });
  const work = await worktree.record();
  if (how === "removed") await remove(checkout, worktree);
  else rmSync(worktree.cwd, { recursive: true });
  await createWorktree(checkout, { path: worktree.cwd, ...work });
  expect(worktree.git("status", "--short", "--branch")).toBe("## pions/one\n?? uncommitted");
});

test("a branch that has moved is left where it is", async () => {
  const checkout = repository();
  const base = await takeSnapshot(checkout);
  checkout.commit({ later: "1" });
  checkout.git("branch", "moved");
  const created = await createWorktree(checkout, { path: join(checkout.home, "w"), branch: "moved", ...base });
  expect(created.isDetached).toBe(true);
});

test("removing takes the worktree, its branch and then its files", async () => {
  const checkout = repository();
  const worktree = await worktreeOf(checkout);
  await remove(checkout, worktree);
  await emptyTrash(dirname(worktree.cwd));
  expect(checkout.git("worktree", "list") + checkout.git("branch")).not.toContain("one");
  expect(readdirSync(dirname(worktree.cwd))).toEqual([]);
});

test("a branch with commits that no record keeps stays", async () => {
  const checkout = repository();
  const worktree = await worktreeOf(checkout);
  worktree.commit({ new: "1" });
  expect(await remove(checkout, worktree)).toEqual({ isBranchKept: true });
});

test("a folder that is not a worktree is not removed", async () => {
  const checkout = repository();
  const other = folderAt(join(checkout.home, "other"), checkout.home);
  mkdirSync(other.cwd);
  await expect(remove(checkout, other)).rejects.toThrow("not a worktree");
});

test("a folder's size counts its files", async () => {
  const checkout = repository({ big: "x".repeat(1_000_000) });
  expect(await folderBytes(checkout.cwd)).toBeGreaterThan(1_000_000);
});
