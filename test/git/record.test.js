import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { patchBetween, statOfPatch } from "../../src/git/index.ts";
import { executable, link, repository, withSubmodule, workOn, worktreeOf } from "./repository.js";

const isKept = (worktree, commit) => worktree.git("rev-list", "refs/pions/one/work").includes(commit);

test("an untouched worktree of a dirty checkout has no work", async () => {
  const checkout = repository({ ".gitattributes": "* text=auto\n", a: "1" });
  checkout.write({ a: "2", dos: "a\r\n" });
  const work = await (await worktreeOf(checkout)).record();
  expect(work).toMatchObject({ files: [], commits: 0, unrecorded: [], branch: "pions/one" });
});

test("committed and uncommitted changes are measured from the base", async () => {
  const worktree = await worktreeOf(repository({ edited: "1", deleted: "1" }));
  worktree.commit({ added: "1" });
  worktree.write({ edited: "2", deleted: null });
  expect(await worktree.record()).toMatchObject({
    commits: 1,
    unrecorded: [],
    files: [
      { path: "added", status: "added" },
      { path: "deleted", status: "deleted" },
      { path: "edited", status: "modified" },
    ],
  });
});

test("a file that the worker only starts to ignore is not deleted", async () => {
  const checkout = repository();
  checkout.write({ notes: "1" });
  const worktree = await worktreeOf(checkout);
  worktree.write({ ".gitignore": "notes\n" });
  expect(await worktree.record()).toMatchObject({ files: [{ path: ".gitignore" }], unrecorded: [] });
});

test("an ignored output is named", async () => {
  const worktree = await worktreeOf(repository({ ".gitignore": "dist\n" }));
  worktree.write({ "dist/report": "1" });
  expect((await worktree.record()).unrecorded).toEqual([{ type: "ignored", name: "dist/" }]);
});

test("a nested repository is named", async () => {
  const worktree = await worktreeOf(repository());
  worktree.git("init", "nested");
  expect((await worktree.record()).unrecorded).toEqual([{ type: "repository", name: "nested/" }]);
});

test.each([["--create", "other"], ["--detach"]])(
  "commits left behind after switch %s are kept and named",
  async (...flags) => {
    const worktree = await worktreeOf(repository());
    worktree.git("switch", ...flags);
    const commit = worktree.commit({ new: "1" });
    worktree.git("switch", "pions/one");
    expect((await worktree.record()).unrecorded).toEqual([{ type: "commits", name: flags[1] ?? commit }]);
    expect(isKept(worktree, commit)).toBe(true);
  },
);

test("an amended commit is kept but not named", async () => {
  const worktree = await worktreeOf(repository());
  const commit = worktree.commit({ new: "1" });
  worktree.git("commit", "--amend", "-m", "Better");
  expect((await worktree.record()).unrecorded).toEqual([]);
  expect(isKept(worktree, commit)).toBe(true);
});

test("a visit to someone else's branch is not work", async () => {
  const checkout = repository();
  checkout.git("switch", "-c", "theirs");
  checkout.commit({ theirs: "1" });
  checkout.git("switch", "main");
  const worktree = await worktreeOf(checkout);
  worktree.git("switch", "theirs");
  worktree.git("switch", "-");
  expect((await worktree.record()).unrecorded).toEqual([]);
});

test("the worker's stash is kept and named, and the user's is not", async () => {
  const checkout = repository();
  const worktree = await worktreeOf(checkout);
  for (const place of [checkout, worktree]) {
    place.write({ "a.txt": place.cwd });
    place.git("stash");
  }
  const stash = worktree.git("rev-parse", "stash");
  expect((await worktree.record()).unrecorded).toEqual([{ type: "stash", name: stash }]);
  expect(isKept(worktree, stash)).toBe(true);
});

test("a worker on a branch with no commit still has its files recorded", async () => {
  const worktree = await worktreeOf(repository());
  worktree.git("checkout", "--orphan", "fresh");
  worktree.write({ new: "1" });
  expect((await worktree.record()).files).toEqual([{ path: "new", status: "added" }]);
});

test("commits from before a switch to a branch with no commit are kept", async () => {
  const worktree = await worktreeOf(repository());
  worktree.git("switch", "--detach");
  const commit = worktree.commit({ new: "1" });
  worktree.git("switch", "--orphan", "fresh");
  await worktree.record();
  expect(isKept(worktree, commit)).toBe(true);
});

test("an untouched submodule is not work", async () => {
  expect(await (await worktreeOf(withSubmodule())).record()).toMatchObject({ files: [], unrecorded: [] });
});

test.each(["edit", "commit"])("a submodule's %s is named and is not in the tree", async (how) => {
  const worktree = await worktreeOf(withSubmodule());
  worktree.write({ "vendor/lib/lib.txt": "edited" });
  if (how === "commit") worktree.git("-C", "vendor/lib", "commit", "-am", "Edit");
  expect(await worktree.record()).toMatchObject({ files: [], unrecorded: [{ type: "submodule", name: "vendor/lib" }] });
});

test("a worktree that is gone is refused", async () => {
  const worktree = await worktreeOf(repository());
  worktree.write({ ".git": null });
  await expect(worktree.record()).rejects.toThrow("is gone");
});

test("git apply takes the patch, whatever the user's diff settings", async () => {
  const checkout = repository({ ".gitattributes": "* diff=loud\n", old: "moved\n", text: "caf\xe9\n" });
  checkout.git("config", "diff.noprefix", "true");
  checkout.git("config", "diff.external", "false");
  checkout.git("config", "diff.loud.textconv", "false");
  const files = { old: null, new: executable("moved\n"), text: "th\xe9\n", binary: "\0\xff", linked: link("new") };
  const { base, work, worktree } = await workOn(checkout, files);
  writeFileSync(join(checkout.home, "patch"), await patchBetween(checkout, base, work));
  checkout.git("apply", "../patch");
  expect(checkout.files()).toEqual(worktree.files());
});

test("a patch can be summed up without its repository", async () => {
  const checkout = repository();
  const { base, work } = await workOn(checkout, { "a.txt": "b\n" });
  expect(await statOfPatch(await patchBetween(checkout, base, work))).toContain("1 file changed");
});

test("a submodule that the checkout has not committed yet is not work", async () => {
  const checkout = withSubmodule();
  checkout.git("reset", "--soft", "HEAD~");
  expect(await (await worktreeOf(checkout)).record()).toMatchObject({ files: [], unrecorded: [] });
});

test.each(["--assume-unchanged", "--skip-worktree"])("a worker's edit hidden by %s is recorded", async (flag) => {
  const worktree = await worktreeOf(repository());
  worktree.git("update-index", flag, "a.txt");
  worktree.write({ "a.txt": "hidden" });
  expect((await worktree.record()).files).toEqual([{ path: "a.txt", status: "modified" }]);
});
