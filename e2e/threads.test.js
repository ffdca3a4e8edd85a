import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { bash, call, gate, longTest, occurrences, sandbox, shortTimers, startHeld } from "./support/test.js";

const followUp = async (pi, operationId, message) =>
  (await pi.prompt(call("pions_send", { operationId, message }), call("pions_wait"))).at(-1);

test("a message to a running worker is recorded, then delivered once, even if it comes during the last reply", async () => {
  const box = await sandbox();
  const { id, held } = await startHeld(box, box.pi(), { answer: "too early", after: [({ last }) => `heard: ${last}`] });
  const other = box.pi();
  expect(await other.call("pions_send", { operationId: id, message: "Use tabs." })).toMatchObject({
    operationId: id,
    sent: "taken",
  });
  held.open();
  expect((await other.call("pions_wait", { operationIds: [id] })).text).toBe(
    "heard: Message from your caller:\nUse tabs.",
  );
  expect(
    box
      .records(id)
      .map(({ type }) => type)
      .slice(3, 7),
  ).toEqual(["sent", "taken", "delivered", "accepted"]);
  expect(occurrences(box.model.workerRequests.at(-1), "Use tabs.")).toBe(1);
});

longTest("a message to a worker that has just settled becomes a follow-up", async () => {
  const box = await sandbox();
  box.workerExtensions(["lingers.js"], { notify: "off" });
  const pi = box.pi({ env: { HANG_IN_SHUTDOWN: "1" } });
  const first = await pi.background("first");
  await box.awaitRecord(first, "accepted");
  const { operationId, sent } = await pi.call("pions_send", { operationId: first, message: "second" });
  expect([sent, box.record(operationId, "requested").follows, box.record(first, "ended").state]).toEqual([
    "follow_up",
    first,
    "completed",
  ]);
  expect((await box.model.request(({ last, isWorker }) => isWorker && last === "second")).users).toEqual([
    "first",
    "second",
  ]);
});

test("a read-only worker has the same tools and session in two follow-ups, with a restart and a changed profile between", async () => {
  const box = await sandbox();
  box.profile("reader", "tools: read, grep\nmodel: b", "Only read.");
  const pi = box.pi();
  const first = await pi.call("pions_delegate", { profile: "reader", task: "one" });
  const second = await followUp(pi, first.operationId, "two");
  await pi.quit();
  box.profile("reader", "tools: bash");
  const third = await followUp(box.pi(), first.operationId, "three");

  expect([second.text, third.text, box.record(third.operationId, "requested").follows]).toEqual([
    "answer: two",
    "answer: three",
    second.operationId,
  ]);
  const seen = box.model.workerRequests.map(({ tools, body, system }) => [
    tools.toSorted().join(),
    body.model,
    system.includes("Only read."),
  ]);
  expect(seen).toEqual(Array(3).fill(["ask_caller,grep,read,set_next_tool_timeout", "b", true]));
  expect(box.model.workerRequests.at(-1).users).toEqual(["one", "two", "three"]);
  expect((await box.cli("result", first.operationId)).stdout).toBe("answer: one");
});

test("a follow-up that fails never returns the earlier answer, and the thread goes on after a failure and a cancel", async () => {
  const box = await sandbox({ config: { guards: { continuation: { enabled: false } } } });
  const pi = box.pi();
  const { operationId } = await pi.call("pions_delegate", { task: "one" });
  const failed = await followUp(pi, operationId, box.model.script("two", ""));
  expect([failed.error, failed.all.includes("answer: one"), failed.result]).toEqual(["no_answer", false, undefined]);
  const held = gate();
  const third = await pi.call("pions_send", { operationId, message: box.model.script("three", held) });
  await held.reached;
  const [, cancelled] = await pi.prompt(
    call("pions_send", { operationId, message: "too late" }),
    call("pions_cancel", { operationId: third.operationId }),
  );
  expect(cancelled.text).toContain("It ended before it got 1 message.");
  expect((await followUp(pi, operationId, "four")).text).toBe("answer: four");
});

test("two Pis that follow up at once get one follow-up, with both messages in it", async () => {
  const box = await sandbox();
  const parents = [box.pi(), box.pi()];
  const { operationId } = await parents[0].call("pions_delegate", { task: "one" });
  const held = gate();
  box.model.fallback = ({ isWorker }) => (isWorker ? held : "ok");
  const sent = await Promise.all(
    parents.map((pi, index) => pi.call("pions_send", { operationId, message: `from ${index}` }, { writingMs: 300 })),
  );
  expect([sent[0].operationId, sent.filter((reply) => reply.sent === "follow_up").length]).toEqual([
    sent[1].operationId,
    1,
  ]);
  held.open();
  await box.awaitRecord(sent[0].operationId, "ended");
  expect(["from 0", "from 1"].map((text) => occurrences(box.model.workerRequests.at(-1), text))).toEqual([1, 1]);
});

test("a question comes back through the waiting call, or as a notice, and pions_send answers it", async () => {
  const box = await sandbox();
  const second = gate(call("ask_caller", { question: "And the size?" }));
  const task = box.model.script("t", call("ask_caller", { question: "Which colour?" }), second, ({ results }) =>
    results.join(" and "),
  );
  const pi = box.pi();
  const { operationId, ...asked } = await pi.call("pions_delegate", { task });
  expect(asked).toMatchObject({ isError: false, state: "blocked", text: expect.stringContaining("> Which colour?") });
  expect([pi.statusLine, await pi.notices()]).toEqual(["pions 1 blocked", []]);
  await pi.call("pions_send", { operationId, message: "red" });
  second.open();
  await box.model.request(({ last }) => last.includes("> And the size?"));
  expect((await followUp(pi, operationId, "large")).text).toBe("red and large");
});

test("after 10 minutes without an answer, the worker is told to use its own judgement", async () => {
  const box = await sandbox();
  const task = box.model.script("t", call("ask_caller", { question: "?" }), ({ last }) => last);
  const id = await box.pi({ env: shortTimers({ 600000: 100 }) }).background(task);
  await box.awaitRecord(id, "ended");
  expect((await box.cli("result", id)).stdout).toMatch(/own judgement/);
});

test("at a limit the worker is told to wrap up, then stopped, and what it had is a result marked partial", async () => {
  const box = await sandbox({ config: { limits: { turns: 2 } } });
  box.profile("thrifty", "limits: { turns: 99, costUsd: 0.001 }");
  box.profile("hasty", "limits: { minutes: 0.005 }");
  const busy = (number) => ({ text: `so far ${number}`, ...bash(`echo ${number}`) });
  const calls = [
    { task: box.model.script("ignores it", ...[1, 2, 3, 4, 5, 6].map(busy)) },
    { task: box.model.script("wraps up", busy(1), ({ last }) => `told: ${last.slice(0, 37)}`), profile: "thrifty" },
    { task: box.model.script("hangs", busy(1), gate()), profile: "hasty" },
    { task: box.model.script("slow to answer", () => sleep(600, "written in full")), profile: "hasty" },
    { task: box.model.script("just in time", busy(1), "whole") },
  ];
  const replies = await box
    .pi({ env: shortTimers({ 60000: 8000 }) })
    .prompt({ calls: calls.map((input) => ["pions_delegate", input]) });
  expect(replies.map(({ text, error, partial }) => [text, error, partial])).toEqual([
    ["so far 4", "limit", true],
    ["told: You have reached your limit of $0.001", "limit", true],
    ["so far 1", "limit", true],
    ["written in full", undefined, undefined],
    ["whole", undefined, undefined],
  ]);
});

test("a transcript is searched literally and read around an entry, without thinking or live control characters", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const task = box.model.script(
    "Find the Größe",
    { thinking: "private Größe", ...bash(String.raw`printf 'GRÖßE \033[2J "a.b"'`) },
    `${"x".repeat(9000)} größe`,
  );
  const { operationId } = await pi.call("pions_delegate", { task, name: "finder" });
  const search = (input) => pi.call("pions_transcript", input);

  const found = await search({ query: "größe" });
  const headings = [
    ...found.text.matchAll(new RegExp(`^${operationId} "finder" · entry (\\w+) · (\\w+) · \\S+Z$`, "gm")),
  ];
  expect(headings.map(([, , role]) => role)).toEqual(["assistant", "toolResult", "assistant", "user"]);
  expect([/private|\x1b/.test(found.text), found.text.includes("\\u001b[2J"), found.text.length < 1500]).toEqual([
    false,
    true,
    true,
  ]);
  expect([(await search({ query: '"a.b"' })).entries, await search({ query: "a.*b" })]).toEqual([
    2,
    expect.objectContaining({ isError: false, entries: 0 }),
  ]);

  expect((await search({ query: "bash(command: printf" })).entries).toBe(1);

  const around = await search({ entryId: headings[1][1], before: 0 });
  expect([around.entries, Math.max(...around.text.split("\n").map((line) => line.length))]).toEqual([3, 4002]);
  expect((await search({ entryId: headings[1][1], after: 11 })).error).toBe("invalid_input");

  const label = (number) =>
    `${JSON.stringify({ type: "label", id: `l${number}`, timestamp: new Date(Date.now() + number).toISOString(), label: `mark ${number}` })}\n`;
  appendFileSync(box.store.session(operationId), Array.from({ length: 25 }, (_, number) => label(number)).join(""));
  expect(await search({ query: "mark" })).toMatchObject({
    entries: 20,
    more: 5,
    text: expect.stringMatching(/^.*\n> mark 24\n/),
  });
  await pi.call("pions_close", { operationId });
  expect([(await search({ query: "größe" })).entries, (await search({ query: "größe", all: true })).entries]).toEqual([
    0, 4,
  ]);
  rmSync(box.store.session(operationId));
  expect(await search({ operationId, query: "x" })).toMatchObject({
    isError: false,
    text: expect.stringContaining("no session file"),
  });
});

test("closing marks the session, refuses follow-ups and keeps the result; the session reopens but is not what --continue opens", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id: operationId, held } = await startHeld(box, pi, { name: "scout" });
  expect((await pi.call("pions_close", { operationId, force: true })).error).toBe("forbidden");
  held.open();
  const [, closed, again, refused, result] = await pi.prompt(
    call("pions_wait"),
    ...[1, 2].map(() => call("pions_close", { operationId })),
    call("pions_send", { operationId, message: "more" }),
    call("pions_result", { operationId }),
  );
  expect([closed.closed, again.closed, refused.error, result.text]).toEqual([
    true,
    true,
    "forbidden",
    "the held answer",
  ]);
  expect(box.records(operationId).filter(({ type }) => type === "closed")).toHaveLength(1);

  const { reopen } = await box.cliJson("show", operationId);
  const reopened = box.pi({ args: reopen.split(" ").slice(1) });
  expect([
    (await reopened.send("get_state")).sessionName,
    (await reopened.send("get_last_assistant_text")).text,
  ]).toEqual(["scout [completed]", "the held answer"]);
  expect(await box.pi({ args: ["--continue"] }).sessionFile()).toBe(await pi.sessionFile());
});

test("the chain and the fan-out in the manual run in codemode, and their answers are not announced again", async () => {
  const box = await sandbox();
  const manual = readFileSync(new URL("../docs/tools.md", import.meta.url), "utf8");
  const [chain, fanOut] = [...manual.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => call("codemode", { code }));
  const pi = box.pi({ args: ["--tools", "+codemode"] });
  const [chained, fanned] = await pi.prompt(chain, fanOut);
  expect(chained.all).toMatch(/answer: Carry out this plan:\nanswer: Plan/);
  expect(fanned.all.match(/answer: Review src\/\w+/g)).toHaveLength(3);
  await pi.prompt("ok");
  expect(await pi.notices()).toEqual([]);
  expect(new Set(box.model.parentRequests.map(({ body }) => JSON.stringify(body.tools))).size).toBe(1);
});

longTest("a follow-up has its tools even after a person has used the session", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { operationId } = await pi.call("pions_delegate", { task: "one" });
  const person = box.pi({ args: ["--session", box.store.session(operationId)] });
  await person.prompt("ok");
  await person.quit();
  await followUp(pi, operationId, "two");
  expect(box.model.workerRequests.map(({ tools }) => tools.toSorted())).toEqual(
    Array(2).fill(box.model.workerRequests[0].tools.toSorted()),
  );
});
