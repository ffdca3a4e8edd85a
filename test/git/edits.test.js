import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { CLOCK_TICK_MS } from "../../src/base/file-state.ts";
import { editedSince } from "../../src/git/index.ts";
import { link, repository, worktreeOf } from "./repository.js";

test.each([
  ["nothing", () => undefined, []],
  ["a file saved as it was", (worktree) => worktree.write({ work: "1" }), []],
  ["an edit", (worktree) => worktree.write({ "sub/a": "2" }), ["sub/a"]],
  ["a commit", (worktree) => worktree.commit({ "sub/a": "2" }), ["sub/a"]],
  ["a deleted folder", ({ cwd }) => rmSync(join(cwd, "sub"), { recursive: true }), ["sub/a"]],
  ["a deleted file that was given untracked", (worktree) => worktree.write({ given: null }), ["given"]],
  ["a link to elsewhere", (worktree) => worktree.write({ pointer: link(".gitignore") }), ["pointer"]],
  ["an ignored file", (worktree) => worktree.write({ "new.log": "1" }), ["new.log"]],
])("after a worktree was recorded, %s", async (_name, edit, expected) => {
  const checkout = repository({ ".gitignore": "*.log\n", "sub/a": "1", pointer: link("sub") });
  checkout.write({ given: "1" });
  const worktree = await worktreeOf(checkout);
  worktree.write({ work: "1", "old.log": "1" });
  const recorded = { ...(await worktree.record()), atMs: Date.now() };
  await sleep(2 * CLOCK_TICK_MS);
  edit(worktree);
  expect(await editedSince(worktree, recorded)).toEqual(expected);
});
