import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { listFolder } from "../src/base/files.ts";
import { committed } from "./support/changes.js";
import { draftOf, draftsOf, withSpare } from "./support/spares.js";
import { bash, call, longTest, othersThan, sandbox, startHeld } from "./support/test.js";

const WITH_CODEMODE = { args: ["--tools", "+codemode"] };
/** Several times what Pions waits before it launches a spare. */
const CHANCE_TO_LAUNCH_MS = 500;

test("a whole call gets the worker that booted before it, with the last call's profile", async () => {
  const box = await sandbox();
  const scout = { profile: "scout" };
  const { spare, finish } = await withSpare(box, box.pi(), scout, call("pions_delegate", { ...scout, task: "t" }));
  expect(await finish()).toMatchObject([{ operationId: spare, text: "answer: t" }]);
});

test("a call whose profile the spare cannot take on gets a worker of its own", async () => {
  const box = await sandbox();
  box.profile("passing", "ephemeral: true");
  const { spare, finish } = await withSpare(
    box,
    box.pi(),
    {},
    call("pions_delegate", { profile: "passing", task: "t" }),
  );
  const [reply] = await finish();
  expect(reply.operationId).not.toBe(spare);
  expect(box.record(reply.operationId, "identified").session.file).toBeUndefined();
});

test("a spare that no call takes ends with the run and leaves nothing", async () => {
  const box = await sandbox();
  const { pi, operationId, finish } = await withSpare(box, box.pi(), {}, "Nothing to delegate.");
  await finish();
  await expect.poll(() => othersThan(box, pi.child.pid)).toEqual([]);
  await expect.poll(() => listFolder(box.store.operations)).toEqual([operationId]);
  expect(listFolder(join(box.store.path, "sessions"))).toEqual([`${operationId}.jsonl`]);
  expect(box.model.workerRequests).toHaveLength(1);
});

test("a spare ends when its caller quits", async () => {
  const box = await sandbox();
  const { pi, operationId, finish } = await withSpare(box, box.pi(), {}, { stalls: true });
  await Promise.allSettled([finish(), pi.quit()]);
  await expect.poll(() => othersThan(box)).toEqual([]);
  expect(listFolder(box.store.operations)).toEqual([operationId]);
});

test("a spare keeps no call waiting for the only slot", async () => {
  const box = await sandbox({ config: { maxWorkers: 1 } });
  box.profile("passing", "ephemeral: true");
  const { spare, finish } = await withSpare(
    box,
    box.pi(),
    {},
    call("pions_delegate", { profile: "passing", task: "t" }),
  );
  const [reply] = await finish();
  expect(box.record(reply.operationId, "requested").queued).toBe(false);
  await expect.poll(() => draftsOf(box)).not.toContain(spare);
});

async function draftsDuringRun(box, pi) {
  let drafts;
  await pi.prompt(async () => {
    await sleep(CHANCE_TO_LAUNCH_MS);
    drafts = draftsOf(box);
    return "ok";
  });
  return drafts;
}

test("no spare is launched while every slot is in use", async () => {
  const box = await sandbox({ config: { maxWorkers: 1 } });
  const pi = box.pi();
  await startHeld(box, pi);
  expect(await draftsDuringRun(box, pi)).toEqual([]);
});

test("no spare is launched in a session whose last call was streamed", async () => {
  const box = await sandbox();
  const pi = box.pi();
  await pi.call("pions_delegate", { task: "t" }, { writingMs: 400 });
  expect(await draftsDuringRun(box, pi)).toEqual([]);
});

test("a worker reads the instructions as they stand at its call, not at the spare's boot", async () => {
  const box = await sandbox();
  const { spare, finish } = await withSpare(box, box.pi(), {}, call("pions_delegate", { task: "t" }));
  box.write("AGENTS.md", "Use tabs.");
  const [reply] = await finish();
  expect(reply.operationId).not.toBe(spare);
  expect(box.model.workerRequests.at(-1).system).toContain("Use tabs.");
});

longTest("a profile that forks gets no spare, whose conversation would be out of date", async () => {
  const box = await sandbox();
  box.profile("twin", "context: fork");
  const pi = box.pi();
  await pi.call("pions_delegate", { profile: "twin", task: "first" });
  const tellWord = async () => {
    await sleep(CHANCE_TO_LAUNCH_MS);
    return bash("echo quince");
  };
  await pi.prompt(tellWord, call("pions_delegate", { profile: "twin", task: "t" }));
  expect(JSON.stringify(box.model.workerRequests.at(-1).body.messages)).toContain("quince");
});

test("each step of a script gets a spare with the profile that the script names", async () => {
  const box = await sandbox();
  const spares = [];
  const noteSpare = async () => {
    spares.push(await draftOf(box));
    return "found";
  };
  box.model.script("look", noteSpare);
  const code = `const first = await tools.pions_delegate({ profile: "scout", task: "look" });
    const second = await tools.pions_delegate({ profile: 'reviewer', task: first.text });
    return [first.operationId, second.operationId].join(" ");`;
  const reply = await box.pi(WITH_CODEMODE).call("codemode", { code }, { writingMs: noteSpare });
  expect(spares).toHaveLength(2);
  expect(reply.all).toContain(spares.join(" "));
});

test("a streamed call keeps the worktree that was made while it was written", async () => {
  const box = await committed();
  let draft;
  const writingMs = async () => {
    await expect.poll(() => listFolder(box.store.worktrees)).toHaveLength(1);
    await expect.poll(() => box.git("branch", "--list", "pions/*")).not.toBe("");
    [draft] = listFolder(box.store.worktrees);
  };
  const { operationId } = await box.pi().call("pions_delegate", { worktree: true, task: "t" }, { writingMs });
  expect(operationId).toBe(draft);
});
