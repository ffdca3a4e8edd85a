import { expect } from "vitest";
import { listFolder } from "../../src/base/files.ts";
import { readPlacement } from "../../src/store/launch-files.ts";
import { gate } from "./test.js";

export const draftsOf = (box) =>
  listFolder(box.store.operations).filter((id) => !listFolder(box.store.folder(id).path).includes("log.jsonl"));

/** The id of the one draft, once its worker is there. */
export async function draftOf(box) {
  const placed = () => draftsOf(box).filter((id) => readPlacement(box.store.folder(id)));
  await expect.poll(placed).toHaveLength(1);
  return placed()[0];
}

/** A Pi whose first call arrived whole, in a later run that waits to take `steps`. */
export async function withSpare(box, pi, first, ...steps) {
  const { operationId } = await pi.call("pions_delegate", { task: "first", ...first });
  await expect.poll(() => draftsOf(box)).toEqual([]);
  const thinking = gate(steps[0]);
  const replies = pi.prompt(thinking, ...steps.slice(1));
  const spare = await draftOf(box);
  const finish = () => {
    thinking.open();
    return replies;
  };
  return { pi, operationId, spare, finish };
}
