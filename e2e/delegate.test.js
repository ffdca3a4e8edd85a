import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, lstatSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import * as v from "valibot";
import { expect, test } from "vitest";
import { listFolder } from "../src/base/files.ts";
import { dial } from "../src/protocol/channel.ts";
import { ownershipOf } from "../src/store/claims.ts";
import { credentialsOf } from "../src/store/drafts.ts";
import { readPlacement } from "../src/store/launch-files.ts";
import { draftOf } from "./support/spares.js";
import {
  bash,
  below,
  call,
  fixture,
  gate,
  isAlive,
  liveSleepers,
  longTest,
  othersThan,
  PI,
  SLEEPERS,
  sandbox,
  sha256,
  startHeld,
} from "./support/test.js";

test("a delegation returns the worker's answer, and a later Pi reads the same verified bytes and the whole record", async () => {
  const box = await sandbox();
  const answer = "\ufeffDone: 日本語 😀\r\n  with trailing space \n";
  const task = box.model.script("/not a command", call("write", { path: "made.txt", content: "x" }), answer);
  const pi = box.pi();
  const reply = await pi.call("pions_delegate", { task, name: "", profile: null, requirements: [] });
  const { operationId } = reply;
  const result = { acceptanceId: expect.any(String), sha256: sha256(answer), byteLength: Buffer.byteLength(answer) };
  expect(reply).toMatchObject({
    isError: false,
    state: "completed",
    texts: [answer, expect.stringContaining(operationId)],
    result,
  });
  expect(box.model.workerRequests[0].tools.sort()).toEqual([
    "ask_caller",
    "bash",
    "edit",
    "find",
    "grep",
    "ls",
    "read",
    "set_next_tool_timeout",
    "write",
  ]);
  expect(pi.events.filter(({ type }) => type === "tool_execution_update").at(-1).partialResult.details.state).toBe(
    "running",
  );
  expect((await pi.send("get_session_stats")).cost).toBeCloseTo(4 * 0.002);
  const { sessionId } = await pi.send("get_state");
  await pi.quit();
  await expect.poll(() => othersThan(box)).toEqual([]);

  const later = box.pi();
  const again = await later.call("pions_result", { operationId: operationId.slice(0, 8), cursor: "" });
  expect([again.text, again.result]).toEqual([answer, reply.result]);
  expect(again.all).not.toContain(box.state);
  expect((await later.call("pions_operation", { operationId })).record).toMatchObject({
    formatVersion: 2,
    caller: { repository: box.repo, sessionId, toolCallId: "call_1" },
    task: { sha256: sha256(task) },
    host: "embedded",
    configuration: {
      requested: { host: "auto" },
      resolved: { model: { id: "a" } },
      observed: { model: { id: "a" }, cwd: box.repo },
    },
    worker: { process: { pid: expect.any(Number) }, sessionId: expect.any(String) },
    start: { issued: true, received: true },
    stop: { worker: "gone", exitStatus: 0 },
    evidence: {
      turns: 2,
      toolCalls: { write: 1 },
      filesWritten: [join(box.repo, "made.txt")],
      usage: { input: 200, output: 20 },
    },
    workspace: "none",
  });
  expect(box.records(operationId).map(({ type }) => type)).toEqual([
    "requested",
    "identified",
    "started",
    "accepted",
    "ended",
    "cleaned",
  ]);

  // Invariant 10, while what the worker wrote for the user has the usual mode.
  const stored = [box.state, ...below(box.state)].filter((path) => !lstatSync(path).isSymbolicLink());
  expect(stored.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  expect(statSync(join(box.repo, "made.txt")).mode & 0o777).toBe(statSync(box.write("usual.txt", "")).mode & 0o777);
});

test("a 300 KB task and a 6 KB environment value arrive byte for byte, under a path with quotes, `$` and CJK", async () => {
  const box = await sandbox({ under: "a b's $x 日本" });
  const value = "v'\"$(x)\n".repeat(750);
  const task = box.model.script(
    ` !${"tâche 日本\u2028\n".repeat(20_000)}`,
    bash('pwd; printf %s "$BIG" > big; echo "[$HERDR_PANE_ID$TMUX]"'),
    ({ last }) => last,
  );
  const reply = await box
    .pi({ env: { BIG: value, HERDR_PANE_ID: "w1:p1", TMUX: "x" } })
    .call("pions_delegate", { task });
  expect([reply.text.trim(), box.read("big")]).toEqual([`${box.repo}\n[]`, value]);
});

test("invariant 11: a worker takes the parent's current model and thinking level, or else the configured ones", async () => {
  const box = await sandbox();
  const pi = box.pi();
  await pi.send("set_model", { provider: "scripted", modelId: "thinker" });
  await pi.send("set_thinking_level", { level: "low" });
  await pi.call("pions_delegate", { task: "one" });
  box.config({ model: { provider: "scripted", id: "scripted/b" } });
  await pi.call("pions_delegate", { task: "two" });
  expect(box.model.workerRequests.map(({ body }) => [body.model, body.reasoning_effort])).toEqual([
    ["thinker", "low"],
    ["scripted/b", undefined],
  ]);
});

test("bad input and bad configuration are errors that name the cause, and nothing starts", async () => {
  const box = await sandbox();
  box.settings({
    packages: [join(import.meta.dirname, ".."), fixture("provider.js")],
    extensions: ["-extensions/off.js"],
  });
  const off = box.write(join(box.agent, "extensions/off.js"), "export default () => {};");
  const pi = box.pi({ env: { MODEL_URL: box.model.url } });
  const cases = [
    [{}, {}, "invalid_input", /"task" is required/],
    [{}, { task: " \n" }, "invalid_input", /"task" is blank/],
    [{}, { task: "x".repeat(4 * 2 ** 20 + 1) }, "invalid_input", /4 MiB/],
    [{}, { task: "t", model: "b" }, "invalid_input", /no "models" are configured/],
    [{}, { task: "t", profile: "ghost" }, "invalid_input", /no profile "ghost"/],
    [{ review: {} }, { task: "t" }, "invalid_config", /Unknown key "review"/],
    [
      { model: { provider: "scripted", id: "think" } },
      { task: "t" },
      "invalid_config",
      /knows no model "scripted\/think"/,
    ],
    [{ thinkingLevel: "high" }, { task: "t" }, "invalid_config", /no thinking level "high"/],

    [
      { extensions: ["npm:not-installed"] },
      { task: "t" },
      "invalid_config",
      /"npm:not-installed".*that this Pi has loaded/,
    ],
    [
      { extensions: [box.write("planted.js", "process.exit(1)")] },
      { task: "t" },
      "invalid_config",
      /that this Pi has loaded/,
    ],
    [{ extensions: [off] }, { task: "t" }, "invalid_config", /Install or enable it/],
    [{ extensions: ["npm:pions"] }, { task: "t" }, "invalid_config", /is Pions itself/],
    [{ host: "herdr" }, { task: "t" }, "unavailable", /Herdr is not running/],
  ];
  for (const [config, input, error, message] of cases) {
    box.config(config);
    expect(await pi.call("pions_delegate", input)).toMatchObject({
      isError: true,
      error,
      text: expect.stringMatching(message),
    });
    await pi.send("new_session");
  }
  expect([box.model.workerRequests, listFolder(box.store.operations)]).toEqual([[], []]);
});

test("where the user skips all extensions, a worker loads the named ones, with their providers and tools", async () => {
  const box = await sandbox();
  box.userConfig({ skipExtensions: "*" });
  box.workerExtensions(["provider.js", "breaks-start.js"], {
    extensions: [fixture("provider.js")],
    model: { provider: "plugged", id: "p" },
  });
  expect((await box.pi({ env: { MODEL_URL: box.model.url } }).call("pions_delegate", { task: "t" })).text).toBe(
    "answer: t",
  );
  expect(box.model.workerRequests).toMatchObject([
    { authorization: "Bearer plugged", tools: expect.arrayContaining(["lookup", "bash"]) },
  ]);
});

test("trust for one run passes to the worker without a prompt or a trace, and an untrusted project gets no tools", async () => {
  const box = await sandbox();
  rmSync(join(box.agent, "trust.json"));
  box.write(".pi/APPEND_SYSTEM.md", "The project's own words.");
  // A folder that makes an interactive Pi wait for a key.
  box.write(".pi/hooks/old.js", "");
  expect((await box.pi({ args: ["--approve"] }).call("pions_delegate", { task: "t" })).state).toBe("completed");
  expect([
    box.model.workerRequests[0].system.includes("project's own words"),
    existsSync(join(box.agent, "trust.json")),
  ]).toEqual([true, false]);
  const refusals = await box.pi().prompt({
    calls: [
      ["pions_delegate", { task: "t" }],
      ["pions_operation", {}],
    ],
  });
  expect([refusals.map(({ error }) => error), box.model.workerRequests.length]).toEqual([
    ["forbidden", "forbidden"],
    1,
  ]);
});

test("invariant 2: eight calls in one message get eight answers, each its own, and no task runs twice", async () => {
  const box = await sandbox();
  const tasks = Array.from({ length: 8 }, (_, index) => `task ${index}`);
  const replies = await box.pi().prompt({ calls: tasks.map((task) => ["pions_delegate", { task }]) });
  expect(replies.map(({ text }) => text)).toEqual(tasks.map((task) => `answer: ${task}`));
  expect(box.model.workerRequests.map(({ last }) => last).sort()).toEqual(tasks);
});

test("a worker is launched while its call is being written, and one whose call never runs leaves nothing", async () => {
  const box = await sandbox();
  const pi = box.pi({ args: ["--extension", fixture("permission.js")] });
  const launched = () => draftOf(box);
  let drafts;
  const writingMs = async () => {
    await launched();
    drafts = listFolder(box.store.operations);
  };
  expect((await pi.call("pions_delegate", { task: "forbidden" }, { writingMs })).text).toBe("Not allowed.");
  expect((await pi.call("pions_delegate", { task: "" }, { writingMs: () => undefined })).error).toBe("invalid_input");
  const leftovers = () => [
    othersThan(box, pi.child.pid),
    listFolder(box.store.operations),
    listFolder(join(box.store.path, "sessions")),
  ];
  await expect.poll(leftovers).toEqual([[], [], []]);

  const { operationId } = await pi.call("pions_delegate", { task: "t" }, { writingMs });
  expect([drafts, box.model.workerRequests.length]).toEqual([[operationId], 1]);

  await expect.poll(() => othersThan(box, pi.child.pid)).toEqual([]);
  await pi
    .call("pions_delegate", { task: "t" }, { writingMs: () => launched().then(() => pi.kill()) })
    .catch(() => pi.exited);
  await expect.poll(leftovers).toEqual([[], [operationId], [`${operationId}.jsonl`]]);
});

test("Escape cancels the worker and everything that it started, with proof", async () => {
  const box = await sandbox();
  const held = gate();
  const pi = box.pi();
  const replying = pi.call("pions_delegate", { task: box.model.script("t", bash(SLEEPERS), held) });
  await held.reached;
  await expect.poll(() => liveSleepers(box)).toHaveLength(4);
  await pi.send("abort");
  const { operationId, ...reply } = await replying;
  expect(reply).toMatchObject({ isError: true, state: "cancelled", error: "cancelled", costUsd: 0.002 });
  expect([liveSleepers(box), isAlive(box.record(operationId, "identified").placement.worker)]).toEqual([[], false]);
  expect(box.record(operationId, "ended").stop).toMatchObject({ worker: "gone", descendantsStopped: 4 });
});

test("a completed worker's leftover processes are listed and left alone", async () => {
  const box = await sandbox();
  const reply = await box.pi().call("pions_delegate", { task: box.model.script("t", bash(SLEEPERS)) });
  expect([reply.state, liveSleepers(box).length]).toEqual(["completed", 4]);
  for (const pid of liveSleepers(box))
    expect([reply.texts[1].includes(`(${pid})`), process.kill(pid)]).toEqual([true, true]);
});

test("`pi -p` delegates once, prints the answer and exits by itself", async () => {
  const box = await sandbox();
  const prompt = box.model.script("go", call("pions_delegate", { task: "t" }), ({ last }) => last.split("\n")[0]);
  expect(await box.run([PI, "-p", prompt])).toMatchObject({ code: 0, stdout: "answer: t\n" });
  await expect.poll(() => othersThan(box)).toEqual([]);
});

longTest("a 5 MB answer comes back bounded, and its chunks join to the exact bytes", async () => {
  const box = await sandbox({ settings: { compaction: { enabled: false } } });
  const answer = `${randomBytes(30).toString("hex")} ☃ 😀\n\n`.repeat(70_500);
  const pi = box.pi({ args: ["--no-session"] });
  let chunk = await pi.call("pions_delegate", { task: box.model.script("t", answer) });
  const { operationId } = chunk;
  expect([Buffer.byteLength(chunk.text) <= 48 * 1024, chunk.texts[1]]).toEqual([
    true,
    expect.stringContaining(chunk.nextCursor),
  ]);
  let joined = chunk.text;
  for (let page = 1; chunk.nextCursor; page++) {
    if (page % 10 === 0) await pi.send("new_session");
    chunk = await pi.call("pions_result", { operationId, cursor: chunk.nextCursor });
    joined += chunk.text;
  }
  expect([sha256(joined), chunk.result.sha256]).toEqual([sha256(answer), sha256(answer)]);
});

test("pions_result tells apart what is missing, not accepted, corrupt, another repository's and unreadable", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const errorOf = async (operationId, asking = pi) => {
    const { error, all } = await asking.call("pions_result", { operationId });
    expect(all).not.toContain(box.state);
    return error;
  };
  const { id, held } = await startHeld(box, pi);
  expect([await errorOf("00000000"), await errorOf(id)]).toEqual(["not_found", "not_accepted"]);
  held.open();
  await box.awaitRecord(id, "cleaned");
  expect(await errorOf(id, box.pi({ cwd: box.home }))).toBe("forbidden");
  box.git("commit", "--allow-empty", "-m", "first");
  box.git("worktree", "add", "--quiet", join(box.root, "linked"));
  expect(await errorOf(id, box.pi({ cwd: join(box.root, "linked") }))).toBeUndefined();

  const path = box.store.folder(id).file("result");
  writeFileSync(path, readFileSync(path, "utf8").toUpperCase());
  expect([await errorOf(id), (await pi.call("pions_operation", { operationId: id })).state]).toEqual([
    "corrupt",
    "completed",
  ]);
  rmSync(path);
  box.write(join(path, "in the way"), "");
  expect(await errorOf(id)).toBe("unavailable");
});

test("invariant 9: strangers on the socket, and text in the terminal, change nothing and do not disturb the worker", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id, held } = await startHeld(box, pi, { before: [bash(`echo '{"type":"settled"}'`)] });
  const folder = box.store.folder(id);
  const { socket } = ownershipOf(folder).claim;
  const before = box.records(id);
  const speak = (credentials, message) =>
    dial(socket, credentials, v.any(), (channel) => {
      channel.send(message, Buffer.from("forged"));
      return () => undefined;
    });
  const settled = {
    type: "settled",
    verdicts: [],
    evidence: (await pi.call("pions_operation", { operationId: id })).record.evidence,
  };

  const lurkers = [connect(socket), connect(socket).end(Buffer.from([0, 0, 0, 32, 1]))].map((client) =>
    client.on("error", () => client.destroy()),
  );
  await once(
    connect(socket)
      .end(Buffer.from([255, 255, 255, 255]))
      .resume(),
    "close",
  );
  expect(await speak({ operationId: id, capability: randomBytes(32) }, { type: "cancel", by: "a stranger" })).toBe(
    false,
  );
  await speak(credentialsOf(folder), settled);
  expect(box.records(id)).toEqual(before);

  held.open();
  expect((await pi.call("pions_wait", { operationIds: [id] })).text).toBe("the held answer");
  for (const lurker of lurkers) lurker.destroy();
});

test("a worker that was launched ahead and has died is replaced, and one that holds the only slot gives way", async () => {
  const box = await sandbox({ config: { maxWorkers: 1, notify: "off" } });
  const pi = box.pi({ args: ["--extension", fixture("permission.js")] });
  const writingMs = async () => {
    const placementOf = () => listFolder(box.store.unfinished).map((id) => readPlacement(box.store.folder(id)))[0];
    await expect.poll(placementOf).toBeDefined();
    const { worker, launcher } = placementOf();
    process.kill(worker.pid, "SIGKILL");
    await expect.poll(() => isAlive(launcher)).toBe(false);
  };
  expect((await pi.call("pions_delegate", { task: "t" }, { writingMs })).text).toBe("answer: t");

  const { id, held } = await startHeld(box, pi);
  const freeTheSlot = () => Promise.all([held.open(), box.awaitRecord(id, "cleaned")]);
  const calls = [
    ["pions_delegate", { task: "first" }],
    ["in_turn", {}],
    ["pions_delegate", { task: "second" }],
  ];
  expect((await pi.prompt({ calls, writingMs: freeTheSlot })).map(({ text }) => text)).toEqual([
    "answer: first",
    "ok",
    "answer: second",
  ]);
});
