import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { identityOf, ownIdentity } from "../../src/process/identity.ts";
import { ownershipOf, passClaim, releaseClaim, takeClaim } from "../../src/store/claims.ts";
import { createDraft } from "../../src/store/drafts.ts";
import { readOperation } from "../../src/store/read.ts";
import { DEAD, temporaryStore, writeOperation } from "../support/operations.js";

async function claimant() {
  const child = fork(join(import.meta.dirname, "../support/claimant.js"));
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child, "message");
  return child;
}

test("invariant 7: four processes racing to adopt give one owner, 300 times of 300", async () => {
  const store = temporaryStore();
  const racers = await Promise.all([1, 2, 3, 4].map(claimant));
  for (let round = 0; round < 300; round++) {
    const folder = store.folder(randomUUID());
    createDraft(folder, "session", DEAD);
    const outcomes = racers.map((racer) => once(racer, "message"));
    const atMs = Date.now() + 2;
    for (const racer of racers) racer.send({ path: folder.path, atMs });
    const won = (await Promise.all(outcomes)).map(([hasWon]) => hasWon);
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(ownershipOf(folder).claim.owner.pid).toBe(racers[won.indexOf(true)].pid);
  }
});

test("invariant 7: a claim passes by release or proven death, never because its holder is slow or time has passed", async () => {
  const folder = temporaryStore().folder(randomUUID());
  const holder = await claimant();
  createDraft(folder, "session", identityOf(holder.pid));
  holder.kill("SIGSTOP");
  utimesSync(folder.file("claim-1"), 0, 0);
  expect(takeClaim(folder, ownIdentity())).toBeUndefined();

  holder.kill("SIGKILL");
  await once(holder, "exit");
  const claim = takeClaim(folder, ownIdentity());
  expect([claim.number, takeClaim(folder, DEAD)]).toEqual([2, undefined]);
  releaseClaim(folder, claim);
  expect(takeClaim(folder, DEAD).number).toBe(3);
});

test("invariants 6 and 7: an owner whose death cannot be told keeps the claim, and the operation reads as unknown", () => {
  const { folder } = writeOperation(temporaryStore(), { inputs: [] });
  passClaim(folder, 1, { ...ownIdentity(), pidNamespace: "another" });
  expect([takeClaim(folder, ownIdentity()), readOperation(folder).operation.state]).toEqual([undefined, "unknown"]);
});
