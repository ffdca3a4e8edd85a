import { expect, test } from "vitest";
import { bash, CLI, call, isAlive, sandbox, shortTimers, startHeld } from "./support/test.js";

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
  expect([(await second.exited).exitCode, (await box.awaitRecord(id, "ended")).state]).toEqual([0, "completed"]);
  expect([(await box.cli("result", id)).stdout, stepsIn(box, id)]).toEqual(["heard: Also check the docs", ["typed"]]);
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
