import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { syncAll } from "../../src/base/files.ts";
import { sealCalls } from "../../src/owner/findings.ts";
import { summarizeCalls } from "../../src/store/calls.ts";
import { temporaryStore } from "../support/operations.js";

vi.mock("../../src/base/files.ts", { spy: true });

/** Seals the calls of a worker that writes `late` as it stops. Gives what the file held at each sync. */
async function seal(early, late) {
  const folder = temporaryStore().folder(randomUUID());
  mkdirSync(folder.path, { recursive: true });
  const synced = [];
  vi.mocked(syncAll).mockImplementation(async ([path]) => void synced.push(readFileSync(path, "utf8")));
  appendFileSync(folder.file("calls"), early);
  const stopped = Promise.withResolvers();
  const sealing = sealCalls(folder, stopped.promise);
  appendFileSync(folder.file("calls"), late);
  stopped.resolve();
  return { calls: await sealing, synced };
}

test("calls that a stopping worker leaves as they were are synced once", async () => {
  expect((await seal("first\n", "")).synced).toEqual(["first\n"]);
});

test("a call that a worker notes as it stops is synced and recorded too", async () => {
  const { calls, synced } = await seal("first\n", "last\n");
  expect(synced.at(-1)).toBe("first\nlast\n");
  expect(calls).toEqual(summarizeCalls(Buffer.from("first\nlast\n")));
});
