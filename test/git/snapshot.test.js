import { existsSync, utimesSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { dropRefs, keepCommit, takeSnapshot } from "../../src/git/index.ts";
import { executable, gitStateOf, link, namesIn, repository } from "./repository.js";

async function contentIn(checkout, name) {
  const { tree } = await takeSnapshot(checkout);
  return checkout.git("show", `${tree}:${name}`);
}

test("a snapshot holds edited, staged and untracked files, and no ignored or deleted one", async () => {
  const checkout = repository({ ".gitignore": "*.log\n", edited: "1", deleted: "1" });
  checkout.write({ edited: "2", deleted: null, staged: "1", ':(top)*\n"é': "1", "out.log": "1" });
  checkout.git("add", "staged");
  const { tree } = await takeSnapshot(checkout);
  expect(namesIn(checkout, tree)).toEqual([".gitignore", ':(top)*\n"é', "edited", "staged"]);
});

test("a snapshot leaves the index, HEAD and the stash alone", async () => {
  const checkout = repository();
  checkout.write({ "a.txt": "edited", new: "1" });
  const before = gitStateOf(checkout);
  await takeSnapshot(checkout);
  expect(gitStateOf(checkout)).toEqual(before);
});

test("variables that name another repository or index are ignored", async () => {
  const checkout = repository();
  const other = repository({ other: "1" });
  const env = { ...checkout.env, GIT_DIR: other.path(".git"), GIT_INDEX_FILE: other.path(".git/index") };
  const { tree } = await takeSnapshot({ ...checkout, env });
  expect(namesIn(checkout, tree)).toEqual(["a.txt"]);
});

test("no hook, file monitor or signing program runs", async () => {
  const checkout = repository();
  const script = executable(`#!/bin/sh\ntouch ${checkout.home}/ran\n`);
  checkout.write({ ".git/hooks/post-index-change": script, ".git/hooks/reference-transaction": script, new: script });
  checkout.git("config", "core.fsmonitor", checkout.path("new"));
  checkout.git("config", "gpg.program", checkout.path("new"));
  checkout.git("config", "commit.gpgSign", "true");
  await keepCommit(checkout, "one/base", (await takeSnapshot(checkout)).commit);
  expect(existsSync(`${checkout.home}/ran`)).toBe(false);
});

test("a nested repository without a commit is left out", async () => {
  const checkout = repository();
  checkout.git("init", "nested");
  checkout.write({ "nested/file": "1" });
  expect(namesIn(checkout, (await takeSnapshot(checkout)).tree)).toEqual(["a.txt"]);
});

test.each(["untracked", "committed"])("text=auto keeps the CRLF of a file that is %s", async (state) => {
  const checkout = repository({ ".gitattributes": "* text=auto\n" });
  checkout.write({ dos: "a\r\nb" });
  utimesSync(checkout.path("dos"), 1000, 1000);
  if (state === "committed") checkout.commit();
  expect(await contentIn(checkout, "dos")).toBe("a\r\nb");
});

test("a file that git itself checks out with CRLF is not seen as changed", async () => {
  const checkout = repository({ ".gitattributes": "*.bat eol=crlf\n", "run.bat": "a\r\n" });
  expect((await takeSnapshot(checkout)).tree).toBe(checkout.git("rev-parse", "HEAD^{tree}"));
});

test.each(["--assume-unchanged", "--skip-worktree"])("an edit hidden by %s is seen", async (flag) => {
  const checkout = repository();
  checkout.git("update-index", flag, "a.txt");
  checkout.write({ "a.txt": "hidden" });
  expect(await contentIn(checkout, "a.txt")).toBe("hidden");
});

test("an edit of the same size and time as the index is seen", async () => {
  const checkout = repository();
  checkout.git("config", "core.trustctime", "false");
  utimesSync(checkout.path("a.txt"), 1000, 1000);
  checkout.git("add", "a.txt");
  checkout.write({ "a.txt": "b\n" });
  for (const name of ["a.txt", ".git/index"]) utimesSync(checkout.path(name), 1000, 1000);
  expect(await contentIn(checkout, "a.txt")).toBe("b");
});

test.each(["--sparse-index", "--no-sparse-index"])(
  "files outside a sparse checkout (%s) are not deleted",
  async (flag) => {
    const checkout = repository({ "in/a": "1", "out/b": "1" });
    checkout.git("sparse-checkout", "set", flag, "in");
    checkout.write({ "out/new": "1" });
    expect(namesIn(checkout, (await takeSnapshot(checkout)).tree)).toEqual(["in/a", "out/b", "out/new"]);
  },
);

test("a split index is read", async () => {
  const checkout = repository();
  checkout.git("update-index", "--split-index");
  checkout.write({ "a.txt": "edited" });
  expect(await contentIn(checkout, "a.txt")).toBe("edited");
});

test("an unfinished merge is taken as its files stand", async () => {
  const checkout = repository();
  checkout.git("switch", "-c", "other");
  checkout.commit({ "a.txt": "other\n" });
  checkout.git("switch", "main");
  checkout.commit({ "a.txt": "main\n" });
  expect(() => checkout.git("merge", "other")).toThrow();
  expect(await contentIn(checkout, "a.txt")).toContain("<<<<<<< HEAD");
});

test("a folder that became a link is taken as a link", async () => {
  const checkout = repository({ "a/file": "1", "b/file": "1" });
  checkout.write({ a: link("b") });
  expect(namesIn(checkout, (await takeSnapshot(checkout, "HEAD")).tree)).toEqual(["a", "b/file"]);
});

test.runIf(process.platform === "linux")("a name that is not UTF-8 is refused, not dropped", async () => {
  const checkout = repository();
  writeFileSync(Buffer.from(checkout.path("caf\xe9"), "latin1"), "1");
  await expect(takeSnapshot(checkout)).rejects.toThrow("not UTF-8");
});

test("dropping one operation's refs leaves another's", async () => {
  const checkout = repository();
  for (const name of ["one/base", "one/work", "one2/base"]) await keepCommit(checkout, name, "HEAD");
  await dropRefs(checkout, "one");
  expect(checkout.git("for-each-ref", "--format=%(refname)", "refs/pions")).toBe("refs/pions/one2/base");
});
