import { realpathSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyIgnored } from "../../src/git/index.ts";
import { emptyFolder, executable, link, readyWorktreeOf, repository, withSubmodule, worktreeOf } from "./repository.js";

const IGNORES = { ".gitignore": "node_modules\n.env*\ndist/\n*.log\n", "packages/a/index.js": "a" };

function project(files, tracked = {}) {
  const checkout = repository({ ...IGNORES, ...tracked });
  checkout.write(files);
  return checkout;
}

test("node_modules is copied at any depth, with its modes and links", async () => {
  const checkout = project({
    "node_modules/x/cli": executable("x"),
    "node_modules/.bin/x": link("../x/cli"),
    "node_modules/.pnpm/y/index.js": "y",
    "node_modules/dangling": link("nowhere"),
    "packages/a/node_modules/z/index.js": "z",
    "untracked/node_modules/z/index.js": "z",
  });
  expect((await readyWorktreeOf(checkout)).files()).toEqual(checkout.files());
});

test("an edit to a copy does not reach the checkout", async () => {
  const checkout = project({ "node_modules/x/index.js": "x" });
  (await readyWorktreeOf(checkout)).write({ "node_modules/x/index.js": "edited" });
  expect(checkout.files()["node_modules/x/index.js"]).toBe("x");
});

test.each([
  ["relative", () => "../packages/a"],
  ["absolute", (checkout) => checkout.path("packages/a")],
  ["indirect", (checkout) => join(checkout.home, "global")],
])("a link into the checkout that is %s leads into the worktree", async (_, target) => {
  const checkout = project({});
  checkout.write({ "../global": link(checkout.path("packages/a")), "node_modules/a": link(target(checkout)) });
  const worktree = await readyWorktreeOf(checkout);
  expect(realpathSync(worktree.path("node_modules/a"))).toBe(worktree.path("packages/a"));
});

test("a relative link out of the checkout keeps its target", async () => {
  const checkout = project({ "../sibling/index.js": "s", "node_modules/s": link("../../sibling") });
  const worktree = await readyWorktreeOf(checkout);
  expect(realpathSync(worktree.path("node_modules/s"))).toBe(join(checkout.home, "sibling"));
});

test("a node_modules that is a link becomes a private copy", async () => {
  const shared = emptyFolder();
  shared.write({ "x/index.js": "x" });
  const worktree = await readyWorktreeOf(project({ node_modules: link(shared.cwd) }));
  expect(worktree.files()["node_modules/x/index.js"]).toBe("x");
});

test("a submodule's node_modules is copied", async () => {
  const checkout = withSubmodule({ ".gitignore": "node_modules\n" });
  checkout.write({ "vendor/lib/node_modules/x": "x" });
  expect((await readyWorktreeOf(checkout)).files()["vendor/lib/node_modules/x"]).toBe("x");
});

test("the report names what was copied and what was left out", async () => {
  const files = { "node_modules/x": "x", ".env": "1", ".env.prod": "1", "dist/key": "1", "dist/app": "1", plain: "1" };
  const { report } = await readyWorktreeOf(project(files, { ".worktreeinclude": ".env\ndist/key\nplain\n" }));
  expect(report).toEqual({
    dependencies: ["node_modules"],
    included: [".env", "dist/key"],
    leftOut: [".env.prod", "dist/"],
    moreLeftOut: 0,
  });
});

test("the list of what was left out is bounded", async () => {
  const logs = Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`${index}.log`, "1"]));
  expect((await readyWorktreeOf(project(logs))).report.moreLeftOut).toBe(10);
});

test.each(["unignores", "force-adds"])("copies stay out of the tree when the worker %s them", async (how) => {
  const worktree = await readyWorktreeOf(
    project({ "node_modules/x": "x", ".env": "1" }, { ".worktreeinclude": ".env" }),
  );
  if (how === "unignores") worktree.write({ ".gitignore": "" });
  else worktree.git("add", "--force", ".");
  const { files } = await worktree.record();
  expect(files.filter(({ status }) => status === "added")).toEqual([]);
});

test("untouched copies are not unrecorded work", async () => {
  const files = { "node_modules/x": "x", ".env": "1", "dist/key": "1" };
  const worktree = await readyWorktreeOf(project(files, { ".worktreeinclude": ".env\ndist/" }));
  expect((await worktree.record()).unrecorded).toEqual([]);
});

test.each([".env", "dist/output"])("writing %s among the included files is unrecorded work", async (name) => {
  const worktree = await readyWorktreeOf(
    project({ ".env": "1", "dist/key": "1" }, { ".worktreeinclude": ".env\ndist/" }),
  );
  worktree.write({ [name]: "2" });
  expect((await worktree.record()).unrecorded).toEqual([{ type: "ignored", name }]);
});

test("a copy that was cut short is made again", async () => {
  const checkout = project({ "node_modules/x/index.js": "x" });
  const worktree = await worktreeOf(checkout);
  const controller = new AbortController();
  const watcher = watch(worktree.cwd, () => controller.abort(new Error("Cancelled")));
  const first = copyIgnored({ ...checkout, signal: controller.signal }, worktree.cwd).finally(() => watcher.close());
  await expect(first).rejects.toThrow("Cancelled");
  await copyIgnored(checkout, worktree.cwd);
  expect(worktree.files()).toEqual(checkout.files());
});

test("copying again keeps what the worker installed, and reports the same", async () => {
  const checkout = project({ "node_modules/x": "x", ".env": "1" }, { ".worktreeinclude": ".env" });
  const worktree = await readyWorktreeOf(checkout);
  worktree.write({ "node_modules/x": "newer" });
  expect(await copyIgnored(checkout, worktree.cwd)).toEqual(worktree.report);
  expect(worktree.files()["node_modules/x"]).toBe("newer");
});
