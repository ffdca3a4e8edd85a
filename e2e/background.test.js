import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { listFolder } from "../src/base/files.ts";
import { ownershipOf } from "../src/store/claims.ts";
import {
  bash,
  call,
  gate,
  isAlive,
  liveSleepers,
  othersThan,
  PI,
  SLEEPERS,
  sandbox,
  startHeld,
} from "./support/test.js";

const ownerOf = (box, id) => ownershipOf(box.store.folder(id)).claim?.owner;

test("under `pi -p` the id comes back, the result is accepted with no Pi running, and then nothing is left", async () => {
  const box = await sandbox();
  const held = gate("late");
  const prompt = box.model.script(
    "go",
    call("pions_background", { task: box.model.script("t", held) }),
    ({ last }) => last,
  );
  const [id] = /[0-9a-f-]{36}/.exec((await box.run([PI, "-p", prompt])).stdout);
  held.open();
  expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
  await expect
    .poll(() => [othersThan(box), listFolder(`${box.state}/sockets`), listFolder(box.store.unfinished)])
    .toEqual([[], [], []]);
  expect((await box.cli("result", id)).stdout).toBe("late");
});

test("invariant 12: when the parent is killed in a foreground call, the worker goes on, and the reopened session hears once", async () => {
  const box = await sandbox();
  const held = gate("survived");
  const pi = box.pi();
  const replying = pi.call("pions_delegate", { task: box.model.script("t", held) });
  await held.reached;
  const args = ["--session", await pi.sessionFile()];
  await Promise.all([pi.kill(), expect(replying).rejects.toThrow("Pi exited")]);
  const [id] = listFolder(box.store.operations);
  held.open();
  expect((await box.awaitRecord(id, "ended")).state).toBe("completed");

  const reopened = box.pi({ args });
  await reopened.event(({ type }) => type === "agent_settled");
  expect(box.model.parentRequests.at(-1).last).toContain("> survived");
  await reopened.quit();
  const again = box.pi({ args });
  await again.prompt("ok");
  const entries = await again.entries();
  expect(entries.filter(({ type }) => type === "custom_message" || type === "usage").map(({ type }) => type)).toEqual([
    "usage",
    "custom_message",
  ]);
});

test("invariant 3: a worker whose owner is gone when it answers keeps its result for the next one", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id, held } = await startHeld(box, pi);
  await pi.quit();
  await box.awaitRecord(id, "adopted");
  const { pid } = ownerOf(box, id);
  process.kill(pid, "SIGSTOP");
  const refusal = await box.cli("cancel", id);
  expect(refusal).toMatchObject({ code: 6, stderr: expect.stringContaining(`process ${pid}, which is suspended`) });
  held.open();
  await expect.poll(() => readFileSync(box.store.session(id), "utf8")).toContain("the held answer");
  expect(box.record(id, "accepted")).toBeUndefined();
  process.kill(pid, "SIGKILL");
  expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
  expect([(await box.cli("result", id)).stdout, box.model.workerRequests.length]).toEqual(["the held answer", 1]);
});

test("a killed worker is reported as failed with its exit status, and nothing that it started is left", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id, placement } = await startHeld(box, pi, { before: [bash(SLEEPERS)] });
  process.kill(placement.worker.pid, "SIGKILL");
  expect(await box.awaitRecord(id, "ended")).toMatchObject({
    state: "failed",
    cause: { reason: "worker_exited" },
    stop: { exitStatus: 137 },
  });
  expect(liveSleepers(box)).toEqual([]);
  await box.model.request(({ last }) => last.includes("ended as failed"));
});

test("invariant 6: when everything dies at once, the next command finds the operation unknown, not running", async () => {
  const box = await sandbox();
  const { id } = await startHeld(box, box.pi());
  for (const name of ["SIGSTOP", "SIGKILL"]) for (const { pid } of box.processes()) process.kill(pid, name);
  await expect.poll(() => othersThan(box)).toEqual([]);
  expect(await box.cliJson("show", id)).toMatchObject({
    state: "unknown",
    reason: "worker_vanished",
  });
  expect(box.model.workerRequests).toHaveLength(1);
});

test("invariant 5: another Pi cancels a suspended worker with all of its descendants, and an ended operation stays as it is", async () => {
  const box = await sandbox();
  const { id, placement } = await startHeld(box, box.pi(), { before: [bash(SLEEPERS)], answer: "never" });
  const other = box.pi();
  process.kill(placement.worker.pid, "SIGSTOP");
  expect(await other.call("pions_cancel", { operationId: id })).toMatchObject({ isError: false, state: "cancelled" });
  expect([liveSleepers(box), isAlive(placement.worker)]).toEqual([[], false]);
  await box.awaitRecord(id, "cleaned");
  const records = box.records(id);
  expect((await other.call("pions_cancel", { operationId: id })).text).toContain("had ended already");
  expect([box.records(id), await other.notices()]).toEqual([records, []]);
});

test("beyond maxWorkers, operations wait in order, can be cancelled there, and outlive a parent that quits", async () => {
  const box = await sandbox({ apiKey: "$PARENT_KEY", config: { maxWorkers: 1 } });
  const pi = box.pi({ env: { PARENT_KEY: "handed-on" } });
  const { held, task } = await startHeld(box, pi);
  const queued = await pi.prompt({
    calls: ["second", "dropped", "third"].map((name) => ["pions_background", { task: name }]),
  });
  expect([queued.map(({ state }) => state), pi.statusLine]).toEqual([
    ["queued", "queued", "queued"],
    "pions 1 running · 3 queued",
  ]);
  expect((await pi.call("pions_cancel", { operationId: queued[1].operationId })).state).toBe("cancelled");
  await pi.quit();
  held.open();
  expect((await box.awaitRecord(queued[2].operationId, "ended")).state).toBe("completed");
  expect(box.model.workerRequests.map(({ last, authorization }) => [last, authorization])).toEqual(
    [task, "second", "third"].map((text) => [text, "Bearer handed-on"]),
  );
});

test("a queued operation whose parent is killed fails as environment_lost, and never runs on an adopter's keys", async () => {
  const box = await sandbox({ config: { maxWorkers: 1 } });
  const pi = box.pi();
  const { id, held } = await startHeld(box, pi);
  const waiting = await pi.background("queued");
  await pi.kill();
  expect(await box.awaitRecord(waiting, "ended")).toMatchObject({
    state: "failed",
    cause: { reason: "environment_lost" },
  });
  held.open();
  expect([(await box.awaitRecord(id, "ended")).state, box.model.workerRequests.length]).toEqual(["completed", 1]);
});

test("a wait times out, is interrupted or has nothing to wait for, as ordinary results that change nothing", async () => {
  const box = await sandbox();
  const pi = box.pi();
  expect(await pi.call("pions_wait", { operationIds: [], timeoutMs: 0 })).toMatchObject({
    isError: false,
    outcome: "nothing_to_wait_for",
  });
  expect((await pi.call("pions_wait", { timeoutMs: 300_001 })).error).toBe("invalid_input");
  const { id, placement } = await startHeld(box, pi, {
    before: [1, 2].map((number) => ({ text: `step\n${number}`, ...bash(`echo ${number}`) })),
  });
  const records = box.records(id);
  const progress = { state: "running", turns: 2, tokens: 220, messages: ["bash echo 1", "step 2", "bash echo 2"] };
  expect(await pi.call("pions_wait", { timeoutMs: 300 })).toMatchObject({
    isError: false,
    outcome: "timed_out",
    operations: [progress],
  });

  const from = pi.events.length;
  const waiting = pi.call("pions_wait");
  await pi.event(({ type }) => type === "tool_execution_update", from);
  await pi.send("abort");
  expect(await waiting).toMatchObject({ isError: false, outcome: "interrupted" });
  expect([isAlive(placement.worker), box.records(id)]).toEqual([true, records]);
});

test("one wait puts at most 48 KiB of answers in the context, and the rest come with the next", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const started = await pi.prompt(
    ...["a", "b"].map((letter) => call("pions_background", { task: box.model.script(letter, letter.repeat(30_000)) })),
  );
  await Promise.all(started.map(({ operationId }) => box.awaitRecord(operationId, "ended")));
  const waits = await pi.prompt(call("pions_wait"), call("pions_wait"), call("pions_wait"));
  expect(waits.map(({ text, outcome }) => [outcome, text.length === 30_000 && text[0]])).toEqual([
    ["settled", "a"],
    ["settled", "b"],
    ["nothing_to_wait_for", false],
  ]);
  expect(await pi.notices()).toEqual([]);
});

test("a list has this session's open threads, newest first, 20 a page; `all` adds the closed ones and other sessions'", async () => {
  const box = await sandbox({ config: { maxWorkers: 1, notify: "off" } });
  const pi = box.pi();
  const { id: first } = await startHeld(box, pi);
  const ids = [first];
  for (let number = 1; number < 23; number++) ids.push(await pi.background(`queued ${number}`));
  await pi.prompt(call("pions_cancel", { operationId: ids[5] }), call("pions_close", { operationId: ids[5] }));
  const listed = ({ operations }) => operations.map(({ operationId }) => operationId);
  const page = await pi.call("pions_operation", { operationId: "" });
  const rest = await pi.call("pions_operation", { cursor: page.nextCursor });
  expect([page.leftOut, [...listed(page), ...listed(rest)]]).toEqual([2, ids.toSpliced(5, 1).reverse()]);

  const other = box.pi();
  expect([
    listed(await other.call("pions_operation")),
    (await other.call("pions_operation", { all: true })).leftOut,
  ]).toEqual([[], 3]);
});

test("a wait sees a call of its own message, and a block that it has told of does not keep it from the others", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const task = box.model.script("asks", call("ask_caller", { question: "Which?" }));
  const [, blocked] = await pi.prompt({
    calls: [
      ["pions_background", { task }],
      ["pions_wait", {}],
    ],
  });
  const [, answered, again] = await pi.prompt(
    call("pions_background", { task: "other" }),
    call("pions_wait"),
    call("pions_wait"),
  );
  expect([blocked.state, answered.text, again.state]).toEqual(["blocked", "answer: other", "blocked"]);
});

test("maxWorkers counts what the same Pi's earlier session left running, and a follow-up brings along a task that never began", async () => {
  const box = await sandbox({ config: { maxWorkers: 1 } });
  const pi = box.pi();
  const { held } = await startHeld(box, pi);
  await pi.send("new_session");
  const { operationId, state } = await pi.call("pions_background", { task: "The task." });
  const [, sent] = await pi.prompt(
    call("pions_cancel", { operationId }),
    call("pions_send", { operationId, message: "Go ahead." }),
  );
  held.open();
  expect([state, sent.state, (await pi.call("pions_wait")).text]).toEqual([
    "queued",
    "queued",
    "answer: The task.\n\nGo ahead.",
  ]);
});
