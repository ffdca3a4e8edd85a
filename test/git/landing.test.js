import { chmodSync, existsSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  applyPlan,
  copyIgnored,
  createWorktree,
  keepTrees,
  planCatchUp,
  planLanding,
  planUndo,
  recordWork,
} from "../../src/git/index.ts";
import { executable, folderAt, gitStateOf, land, lines, link, repository, workOn } from "./repository.js";

const TEXT = lines(1, 2, 3, 4, 5);
const TOP = lines("top", 2, 3, 4, 5);
const BOTTOM = lines(1, 2, 3, 4, "bottom");
const BOTH = lines("top", 2, 3, 4, "bottom");

async function undo(checkout, landed) {
  const { plan } = await planUndo(checkout, landed);
  await applyPlan(checkout, plan);
}

test.each(["sha1", "sha256"])("every kind of change arrives exactly in a %s repository", async (hash) => {
  const tracked = {
    ".gitattributes": "* text=auto\n",
    "old/name": TEXT,
    script: "1",
    file: "1",
    "folder/a": "1",
    unix: "a\n",
  };
  const checkout = repository(tracked, [`--object-format=${hash}`]);
  const trees = await workOn(checkout, {
    old: null,
    "new/name": TEXT,
    script: executable("1"),
    file: null,
    "file/inside": "1",
    folder: link("new"),
    binary: "\0\xff\r\n",
    unix: "a\r\n",
    'odd\n"\\name*': "mixed\r\nendings\n",
  });
  await land(checkout, trees);
  expect(checkout.files()).toEqual(trees.worktree.files());
  expect(existsSync(checkout.path("old"))).toBe(false);
});

test("work merges with an edit made meanwhile, leaving the index, HEAD and the stash alone", async () => {
  const checkout = repository({ text: TEXT });
  const trees = await workOn(checkout, { text: TOP });
  checkout.write({ text: BOTTOM });
  const before = gitStateOf(checkout);
  await land(checkout, trees);
  expect(checkout.files()).toEqual({ text: BOTH });
  expect(gitStateOf(checkout)).toEqual(before);
});

test.each(["* text=auto", "text eol=crlf"])("a committed CRLF file merges and stays CRLF under %s", async (rule) => {
  const dos = (text) => text.replaceAll("\n", "\r\n");
  const checkout = repository({ ".gitattributes": rule, text: dos(TEXT) });
  const trees = await workOn(checkout, { text: dos(TOP) });
  checkout.write({ text: dos(BOTTOM) });
  utimesSync(checkout.path("text"), 1000, 1000);
  checkout.commit();
  await land(checkout, trees);
  expect(checkout.files().text).toBe(dos(BOTH));
});

test("a file behind a filter arrives as the worker wrote it", async () => {
  const checkout = repository({ ".gitattributes": "secret filter=rot\n" });
  for (const way of ["clean", "smudge"]) checkout.git("config", `filter.rot.${way}`, "tr a-z n-za-m");
  checkout.commit({ secret: "old" });
  await land(checkout, await workOn(checkout, { secret: "new" }));
  expect(checkout.files().secret).toBe("new");
});

test("a private file stays private", async () => {
  const checkout = repository();
  chmodSync(checkout.path("a.txt"), 0o600);
  await land(checkout, await workOn(checkout, { "a.txt": "b" }));
  expect(statSync(checkout.path("a.txt")).mode & 0o777).toBe(0o600);
});

test("landing twice leaves nothing to do", async () => {
  const checkout = repository();
  const trees = await workOn(checkout, { "a.txt": "b", new: "1" });
  await land(checkout, trees);
  expect((await land(checkout, trees)).files).toEqual([]);
});

test.each([
  [false, {}],
  [true, { other: "1" }],
])("hasMoved is %s after writing %o", async (hasMoved, files) => {
  const checkout = repository();
  const trees = await workOn(checkout, { new: "1" });
  checkout.write(files);
  expect(await planLanding(checkout, trees)).toMatchObject({ hasMoved });
});

test.each([
  ["two edits", { "a.txt": "worker" }, { "a.txt": "user" }, "a.txt", "merge"],
  ["an edit and a deletion", { "a.txt": null }, { "a.txt": "user" }, "a.txt", "merge"],
  ["a file and a folder", { x: "1" }, { "x/y": "1" }, "x", "merge"],
  ["an ignored file", { x: "1" }, { ".gitignore": "x", x: "2" }, "x", "in_the_way"],
  ["an ignored file inside", { x: "1" }, { ".gitignore": "y", "x/y": "2" }, "x", "in_the_way"],
  ["an ignored link above", { "x/y": "1" }, { ".gitignore": "x", x: link("..") }, "x/y", "in_the_way"],
])("a conflict of %s is named and touches nothing", async (_, work, meanwhile, path, reason) => {
  const checkout = repository();
  const trees = await workOn(checkout, { ...work, harmless: "1" });
  checkout.write(meanwhile);
  const before = checkout.files();
  expect(await planLanding(checkout, trees)).toEqual({ type: "conflict", conflicts: [{ path, reason }] });
  expect(checkout.files()).toEqual(before);
});

test("a change outside a sparse checkout is a conflict", async () => {
  const checkout = repository({ "in/a": "1", "out/b": "1" });
  const trees = await workOn(checkout, { "out/b": "2" });
  checkout.git("sparse-checkout", "set", "in");
  expect((await planLanding(checkout, trees)).conflicts).toEqual([{ path: "out/b", reason: "not_as_seen" }]);
});

test.each(["a.txt", "new"])("an edit to %s since the plan stops the whole landing", async (name) => {
  const checkout = repository();
  const { plan } = await planLanding(checkout, await workOn(checkout, { "a.txt": "b", new: "1" }));
  checkout.write({ [name]: "mine" });
  const before = checkout.files();
  expect(await applyPlan(checkout, plan)).toEqual({ type: "taken_back", edited: [name] });
  expect(checkout.files()).toEqual(before);
});

test.each([
  ["an edit", "echo mine > z; cat", { edited: ["z"] }, "mine\n"],
  ["a failure", "false", { error: expect.stringContaining("checkout-index") }, "1"],
])("%s during the landing takes it back", async (_, smudge, outcome, z) => {
  const checkout = repository({ ".gitattributes": "z filter=slow\n", a: "1", z: "1" });
  const { plan } = await planLanding(checkout, await workOn(checkout, { a: "2", z: "2" }));
  for (const [name, value] of Object.entries({ smudge, clean: "cat", required: "true" }))
    checkout.git("config", `filter.slow.${name}`, value);
  expect(await applyPlan(checkout, plan)).toMatchObject({ type: "taken_back", ...outcome });
  expect(checkout.files()).toMatchObject({ a: "1", z });
});

test("undo keeps later edits, also after git has collected its garbage", async () => {
  const checkout = repository({ text: TEXT });
  const trees = await workOn(checkout, { text: TOP, new: "1" });
  checkout.write({ mine: "1" });
  const landed = await land(checkout, trees);
  await keepTrees(checkout, "one/landing", [landed.before, landed.after]);
  checkout.git("gc", "--prune=now");
  checkout.write({ text: BOTH });
  await undo(checkout, landed);
  expect(checkout.files()).toEqual({ text: BOTTOM, mine: "1" });
});

test("undo conflicts with a later edit of the same lines", async () => {
  const checkout = repository();
  const landed = await land(checkout, await workOn(checkout, { "a.txt": "b" }));
  checkout.write({ "a.txt": "c" });
  expect((await planUndo(checkout, landed)).conflicts).toEqual([{ path: "a.txt", reason: "merge" }]);
});

test.each([
  ["removes a landed file that the checkout ignores", {}],
  ["leaves an ignored file that was already the same", { x: "1" }],
])("undo %s", async (_, meanwhile) => {
  const checkout = repository();
  const trees = await workOn(checkout, { x: "1" });
  checkout.write({ ".gitignore": "x", ...meanwhile });
  const before = checkout.files();
  await undo(checkout, await land(checkout, trees));
  expect(checkout.files()).toEqual(before);
});

test("a scratch worktree has the merged files and the dependencies", async () => {
  const checkout = repository({ ".gitignore": "node_modules", text: TEXT });
  const trees = await workOn(checkout, { text: TOP });
  checkout.write({ text: BOTTOM, "node_modules/x": "x" });
  const { plan, head } = await planLanding(checkout, trees);
  const path = join(checkout.home, "scratch");
  await createWorktree(checkout, { path, head, tree: plan.after });
  await copyIgnored(checkout, path);
  expect(folderAt(path, checkout.home).files()).toMatchObject({ text: BOTH, "node_modules/x": "x" });
});

async function caughtUp() {
  const checkout = repository();
  const { worktree, ...trees } = await workOn(checkout, { "a.txt": "worker\n" });
  checkout.commit({ "a.txt": "user\n", later: "1" });
  const catchUp = await planCatchUp(checkout, trees);
  await applyPlan(worktree, catchUp.plan);
  return { checkout, worktree, catchUp };
}

test("catching up brings the checkout's changes, and markers where they conflict", async () => {
  const { worktree, catchUp } = await caughtUp();
  expect(catchUp.conflicts).toEqual(["a.txt"]);
  expect(worktree.files()).toEqual({
    "a.txt": expect.stringMatching(/^<{7} .*\nworker\n={7}\nuser\n>{7}/),
    later: "1",
  });
});

test("a conflict that a follow-up resolved lands", async () => {
  const { checkout, worktree, catchUp } = await caughtUp();
  worktree.write({ "a.txt": "both\n" });
  const work = await recordWork(worktree, { base: catchUp.base, ref: "two/work" });
  await land(checkout, { base: catchUp.base.tree, work: work.tree });
  expect(checkout.files()).toEqual({ "a.txt": "both\n", later: "1" });
});

test("after a follow-up only the new work lands", async () => {
  const checkout = repository();
  const { worktree, ...first } = await workOn(checkout, { "a.txt": "worker" });
  await land(checkout, first);
  checkout.write({ "a.txt": "user" });
  worktree.write({ new: "1" });
  await land(checkout, { base: first.work, work: (await worktree.record()).tree });
  expect(checkout.files()).toEqual({ "a.txt": "user", new: "1" });
});
