import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, fixture, gate, PI, ROOT, sandbox } from "./support/test.js";

function withBus(box) {
  const pi = box.pi({ args: ["--extension", fixture("bus.js")] });
  return {
    pi,
    bus: async (...request) => JSON.parse((await pi.command(`/bus ${JSON.stringify(request)}`)).split("\n").at(-1)),
  };
}

test("/pions run starts work under a profile, whose answer comes with no turn of the caller's model", async () => {
  const box = await sandbox();
  box.profile("tester", "description: Tests", "You test.");
  const pi = box.pi();
  expect(await pi.command("/pions run tester")).toContain("Say what the worker should do");
  expect(await pi.command("/pions run tester Two\nlines")).toContain("with the profile tester");

  await expect.poll(() => pi.notices()).toMatchObject([{ content: expect.stringContaining("> answer: Two\n> lines") }]);
  expect(pi.events.filter(({ type }) => type === "agent_start")).toEqual([]);
  expect(box.model.requests).toMatchObject([{ isWorker: true, system: expect.stringContaining("You test.") }]);
});

test("/pions run completes the names of profiles", async () => {
  const box = await sandbox();
  box.profile("tester", "description: Finds what breaks");
  const terminal = box.terminal([PI]);
  await terminal.shows("pions.ts");
  terminal.type("/pions run te");
  expect(await terminal.shows("Finds what breaks")).toContain("tester");
});

test("the example extension starts a worker, passes its question on and shows its answer", async () => {
  const box = await sandbox();
  const pi = box.pi({ args: ["--extension", join(ROOT, "examples/second-opinion.ts")] });
  const asked = pi.answerDialogs(() => ({ value: "Speed" }));
  box.model.script("Is it good?", call("ask_caller", { question: "For what?" }), ({ results }) => `For ${results}`);

  expect(await pi.command("/second-opinion Is it good?")).toMatch(/^For .*Speed/s);
  expect(asked).toEqual(["For what?"]);
  await pi.prompt("ok");
  expect(box.model.parentRequests).toMatchObject([{ users: [expect.stringMatching(/^prompt /)] }]);
});

test("an extension's wait times out while the work goes on, and its cancel ends it", async () => {
  const box = await sandbox();
  const { bus } = withBus(box);
  const held = gate();
  const { operationId } = await bus("start", { task: box.model.script("Slow", held) });
  await held.reached;
  await box.awaitRecord(operationId, "started");

  expect(await bus("wait", operationId, { timeoutMs: 50 })).toEqual({ operationId, state: "running" });
  expect(await bus("cancel", operationId)).toMatchObject({ state: "cancelled", reason: "cancelled" });
});

test("a dialog of work that an extension waits for comes to the person", async () => {
  const box = await sandbox();
  const { pi, bus } = withBus(box);
  const asked = pi.answerDialogs(() => ({ value: "No" }));
  const { operationId } = await bus("start", { task: box.model.script("Tidy", bash("rm -rf old"), "refused") });

  expect(await bus("wait", operationId)).toMatchObject({ state: "completed", text: "refused" });
  expect(asked).toEqual([expect.stringContaining("rm -rf old")]);
});

test("a key whose request never reached the disk is free, and then holds across sessions", async () => {
  const box = await sandbox();
  const first = withBus(box);
  expect(await first.bus("start", { task: "Look", key: "k", profile: "none" })).toMatchObject({
    code: "invalid_input",
  });
  const { operationId } = await first.bus("start", { task: "Look", key: "k" });
  await first.pi.kill();

  const { bus } = withBus(box);
  expect(await bus("start", { key: "k", task: "Look" })).toMatchObject({ operationId });
  expect(await bus("wait", operationId)).toMatchObject({ text: "answer: Look" });
  await box.awaitRecord(operationId, "cleaned");
  await box.cli("remove", operationId, "--yes");
  expect((await bus("start", { task: "Look", key: "k" })).operationId).not.toBe(operationId);
});

test("an extension's bad request is refused with a code and the cause", async () => {
  const { bus } = withBus(await sandbox());
  const refusal = (words) => ({ code: "invalid_input", message: expect.stringContaining(words) });
  expect(await bus("start", { task: "Look", profil: "x" })).toEqual(refusal('nearest known one is "profile"'));
  expect(await bus("cancel", 7)).toEqual(refusal('"operationId" must be string'));
  expect(await bus("send", { operationId: "00000000", message: "Hello" })).toMatchObject({ code: "not_found" });
});
