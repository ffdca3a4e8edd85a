import { expect, test } from "vitest";
import { changedBetween, takeFingerprint } from "../../src/git/index.ts";
import { executable, gitStateOf, repository } from "./repository.js";

test.each([
  ["nothing", () => {}, []],
  ["a second edit", (checkout) => checkout.write({ dirty: "3" }), ["dirty"]],
  ["a new file", (checkout) => checkout.write({ "new/file": "1" }), ["new/file"]],
  ["a deletion", (checkout) => checkout.write({ clean: null }), ["clean"]],
  ["a new mode", (checkout) => checkout.write({ dirty: executable("2") }), ["dirty"]],
  ["a hidden edit", (checkout) => checkout.write({ hidden: "2" }), ["hidden"]],
  ["a revert", (checkout) => checkout.git("restore", "dirty"), ["dirty"]],
  ["a commit of what was there", (checkout) => checkout.commit(), []],
  ["a committed edit", (checkout) => checkout.commit({ clean: "2" }), ["clean"]],
])("two fingerprints tell what %s changed", async (_, change, paths) => {
  const checkout = repository({ clean: "1", dirty: "1", hidden: "1" });
  checkout.git("update-index", "--assume-unchanged", "hidden");
  checkout.write({ dirty: "2" });
  const earlier = await takeFingerprint(checkout);
  change(checkout);
  const changed = await changedBetween(checkout, earlier, await takeFingerprint(checkout));
  expect(changed.map(({ path }) => path)).toEqual(paths);
});

test("a fingerprint writes nothing", async () => {
  const checkout = repository();
  checkout.write({ new: "1" });
  const state = () => ({ ...gitStateOf(checkout), objects: checkout.git("count-objects") });
  const before = state();
  await takeFingerprint(checkout);
  expect(state()).toEqual(before);
});
