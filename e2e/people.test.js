import { expect, test } from "vitest";
import { bash, CLI, call, gate, isAlive, sandbox, shortTimers, startHeld } from "./support/test.js";

async function attach(box, id, size) {
  const terminal = box.terminal([CLI, "attach", id.slice(0, 8)], size);
  await terminal.shows(`Pions ${id.slice(0, 8)}`);
  return terminal;
}

const stepsIn = (box, id) => box.records(id).flatMap(({ type, action }) => (type === "intervened" ? action : []));

test("attaching shows the live TUI, follows resizes, takes keys and detaches harmlessly; the log says that a person typed", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id, held, placement } = await startHeld(box, pi, {
    before: [{ text: "\x1b]52;c;b3duZWQ=\x07", ...bash("echo visible-$((6*7))") }],
    after: [({ last }) => `heard: ${last}`],
  });
  const terminal = await attach(box, id, { cols: 70, rows: 30 });
  await terminal.shows(/visible-42/);
  await terminal.shows(/^─{70}$/m);
  expect([terminal.screen.includes("\\u001b]52"), terminal.raw.includes("\x1b]52")]).toEqual([true, false]);
  const drawn = terminal.raw.length;
  terminal.type("\x1a");
  await expect.poll(() => terminal.raw.slice(drawn)).toMatch(/\?1049l.*\?1049h/s);
  terminal.resize(50, 24);
  terminal.enter("Also check the docs");
  await terminal.shows("Also check the docs");
  await terminal.shows(/^─{50}$/m);
  await box.awaitRecord(id, "intervened");
  terminal.type("\x1c");
  expect([(await terminal.exited).exitCode, terminal.screen.includes("carries on"), isAlive(placement.worker)]).toEqual(
    [0, true, true],
  );

  const second = await attach(box, id);
  await second.shows("visible-42");
  held.open();
  await second.shows(/heard: Also check the docs.*held: \/done/s);
  expect((await pi.call("pions_wait")).text).toContain("a person is talking to it");
  second.enter("/done");
  expect((await second.exited).exitCode).toBe(0);
  expect((await pi.call("pions_result", { operationId: id })).all).toMatch(
    /^heard: Also check the docs.*A person stepped in: they spoke to it, and handed this answer back/s,
  );
  expect(stepsIn(box, id)).toEqual(["typed", "done"]);
  expect((await box.cli("attach", id)).code).toBe(6);
});

test("Escape pauses; a reload keeps the operation, a session switch is refused, a model change is recorded, and a message continues", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id } = await startHeld(box, pi, {
    requirements: ["Be brief"],
    after: [call("report_requirements", { verdicts: [{ number: 1, status: "met", evidence: "it is" }] }), "continued"],
  });
  const terminal = await attach(box, id);
  terminal.type("\x1b");
  expect((await box.awaitRecord(id, "blocked")).cause).toBe("paused");
  terminal.enter("/new");
  await terminal.shows("cannot be switched");
  terminal.enter("/reload");
  await terminal.shows("Reloaded");
  terminal.enter("/model scripted/b");
  await expect.poll(() => stepsIn(box, id)).toEqual(["reload", "model"]);
  expect([await pi.call("pions_wait"), box.model.workerRequests.length]).toEqual([
    expect.objectContaining({ state: "blocked" }),
    1,
  ]);

  const [, reply] = await pi.prompt(call("pions_send", { operationId: id, message: "Go on." }), () =>
    box.awaitRecord(id, "ended").then(() => call("pions_wait")),
  );
  expect([
    reply.text,
    box.model.workerRequests.at(-1).body.model,
    box.record(id, "accepted").verdicts[0].status,
  ]).toEqual(["continued", "b", "met"]);
});

test("quitting in the worker fails the operation with that reason", async () => {
  const box = await sandbox();
  const { id } = await startHeld(box, box.pi());
  (await attach(box, id)).type("\x04");
  expect(await box.awaitRecord(id, "ended")).toMatchObject({
    state: "failed",
    cause: { reason: "quit" },
    stop: { exitStatus: 0 },
  });
});

test("an extension's dialog blocks the operation until a person answers; no message and no timeout does", async () => {
  const box = await sandbox();
  box.workerExtensions(["permission.js"]);
  const pi = box.pi({ env: shortTimers({ 600000: 1 }) });
  const id = await pi.background(
    box.model.script(
      "t",
      bash("echo allowed"),
      call("ask_caller", { question: "unanswered" }),
      ({ results }) => results[0],
    ),
  );
  expect(await pi.call("pions_wait")).toMatchObject({
    state: "blocked",
    text: expect.stringMatching(/only a person.*Allow bash/s),
  });
  expect((await pi.call("pions_send", { operationId: id, message: "Yes" })).state).toBe("blocked");
  const terminal = await attach(box, id);
  await terminal.shows("Allow bash?");
  terminal.type("\r");
  await box.awaitRecord(id, "ended");
  expect((await box.cli("result", id)).stdout).toBe("allowed\n");
});

test("when the person walks away, the worker finishes its task and only that answer is the result", async () => {
  const box = await sandbox();
  const pi = box.pi({ env: shortTimers({ 120000: 1500 }) });
  const { id, held } = await startHeld(box, pi, { after: ["So far, nothing.", "The whole answer."] });
  (await attach(box, id)).enter("What have you found so far?");
  await box.awaitRecord(id, "intervened");
  held.open();
  await box.awaitRecord(id, "ended");
  expect((await box.cli("result", id)).stdout).toBe("The whole answer.");
  expect(box.model.workerRequests.at(-1).last).toMatch(/Finish your task/);
});

test("Escape in a tool pauses, and a waiting message stays shown and undelivered until the worker goes on", async () => {
  const box = await sandbox();
  const pi = box.pi({ env: shortTimers({ 120000: 200 }) });
  const id = await pi.background(box.model.script("t", bash("echo started-$((6*7)); sleep 600"), ({ last }) => last));
  const terminal = await attach(box, id);
  await terminal.shows("started-42");
  await pi.call("pions_send", { operationId: id, message: "Use tabs." });
  await terminal.shows("Waiting, from the caller: Use tabs.");
  terminal.type("\x1b");
  await terminal.shows("paused: type to go on");
  expect((await pi.call("pions_wait")).state).toBe("blocked");
  expect(box.record(id, "delivered")).toBeUndefined();
  await pi.call("pions_send", { operationId: id, message: "Go on." });
  await box.awaitRecord(id, "ended");
  expect((await box.cli("result", id)).stdout).toMatch(/Use tabs.*Go on/s);
});

test("Escape while Pi waits to retry pauses", async () => {
  const box = await sandbox({ settings: { retry: { baseDelayMs: 30_000 } } });
  const id = await box.pi().background(box.model.script("t", { status: 503, error: "overloaded" }));
  const terminal = await attach(box, id);
  await terminal.shows(/Retrying/);
  terminal.type("\x1b");
  expect((await box.awaitRecord(id, "blocked")).cause).toBe("paused");
  expect(box.model.workerRequests).toHaveLength(1);
});

test("Escape during a compaction pauses", async () => {
  const box = await sandbox({ settings: { compaction: { keepRecentTokens: 1 } } });
  const summary = gate();
  box.model.summarise = summary;
  const id = await box
    .pi()
    .background(box.model.script("t", bash("seq 2000"), { ...bash("seq 3000"), usage: { input: 199_000 } }));
  await summary.reached;
  (await attach(box, id)).type("\x1b");
  expect((await box.awaitRecord(id, "blocked")).cause).toBe("paused");
  expect((await box.cliJson("show", id)).state).toBe("blocked");
});

test("a second message does not answer a question that its sender never saw", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const ask = (question) => ["ask_caller", { question }];
  const task = box.model.script("t", { calls: [ask("Which table?"), ask("May I drop it?")] }, ({ results }) =>
    results.join("|"),
  );
  const { operationId } = await pi.call("pions_delegate", { task });
  const send = (message) => ["pions_send", { operationId, message }];
  await pi.prompt({ calls: [send("users"), send("Yes, that one")] });
  await expect.poll(async () => (await pi.call("pions_wait")).text).toContain("May I drop it?");
  const [, reply] = await pi.prompt({ calls: [send("No")] }, call("pions_wait"));
  expect(reply.text).toBe("users|No");
});

test("a new session points to blocked work and unread results, and delivers neither", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  await pi.call("pions_delegate", { task: "read" });
  const unread = await pi.background("unread");
  await pi.call("pions_delegate", { task: box.model.script("asks", call("ask_caller", { question: "Which?" })) });
  await box.awaitRecord(unread, "cleaned");
  await pi.quit();
  const requests = box.model.requests.length;

  const next = box.pi();
  expect(await next.notices()).toEqual([]);
  expect(next.notifications()).toEqual([expect.stringContaining("1 blocked worker and 1 unread result")]);
  expect(box.model.requests).toHaveLength(requests);
  expect((await box.cli("remove", unread, "--yes")).stderr).toContain("Nobody has read 1 result");
});
