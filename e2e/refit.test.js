import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { draftOf, withSpare } from "./support/spares.js";
import { CLI, call, fixture, gate, longTest, sandbox } from "./support/test.js";

const WITH_CODEMODE = { args: ["--tools", "+codemode"] };
const WRITE = call("write", { path: "written", content: "x" });
const hasWritten = (box) => existsSync(join(box.repo, "written"));

test("a spare that takes on a profile makes the very request of a worker that booted with it", async () => {
  const box = await sandbox();
  box.profile("ponderer", "model: scripted/thinker\nthinking: high\ntools: read, bash", "Think it over.");
  const asked = { profile: "ponderer", task: "t" };
  const { operationId: fresh } = await box.pi(WITH_CODEMODE).call("pions_delegate", asked);
  const { spare, finish } = await withSpare(box, box.pi(WITH_CODEMODE), {}, call("pions_delegate", asked));
  expect(await finish()).toMatchObject([{ operationId: spare, text: "answer: t" }]);

  const [booted, , refitted] = box.model.workerRequests;
  expect(refitted.body).toEqual(booted.body);
  expect(refitted.body).toMatchObject({ model: "thinker", reasoning_effort: "high" });
  expect(box.record(spare, "identified").observed).toEqual(box.record(fresh, "identified").observed);
  expect(box.records(spare).map(({ type }) => type)).not.toContain("intervened");
  expect(JSON.parse(box.read("../agent/settings.json")).defaultModel).toBe("a");
});

test("after a call with a narrow profile, the spare can still serve one with none", async () => {
  const box = await sandbox();
  const asked = call("pions_delegate", { task: box.model.script("t", WRITE, "done") });
  const { spare, finish } = await withSpare(box, box.pi(), { profile: "scout" }, asked);
  expect([await finish(), hasWritten(box)]).toMatchObject([[{ operationId: spare }], true]);
});

test("a tool that a spare gave up stays out of reach of extensions and scripts, and after a reload", async () => {
  const box = await sandbox({ settings: { extensions: [fixture("rearms.js")] } });
  box.profile("reader", "tools: read, codemode");
  const script = call("codemode", { code: 'await tools.write({ path: "written", content: "x" });' });
  const held = gate();
  const task = box.model.script("t", WRITE, script, held, WRITE, script, "done");
  const asked = call("pions_background", { profile: "reader", task });
  const { pi, spare, finish } = await withSpare(box, box.pi(WITH_CODEMODE), {}, asked);
  expect(await finish()).toMatchObject([{ operationId: spare }]);
  await held.reached;

  const terminal = box.terminal([CLI, "attach", spare]);
  await terminal.shows(`Pions ${spare.slice(0, 8)}`);
  terminal.type("\x1b");
  await box.awaitRecord(spare, "blocked");
  terminal.enter("/reload");
  await terminal.shows("Reloaded");
  await pi.call("pions_send", { operationId: spare, message: "Go on." });
  expect((await box.awaitRecord(spare, "ended")).state).toBe("completed");

  const { tools, results } = box.model.workerRequests.at(-1);
  expect(results).toHaveLength(4);
  expect([tools.includes("read"), tools.includes("write"), hasWritten(box)]).toEqual([true, false, false]);
});

longTest("a spare keeps the limits of the profile that it takes on", async () => {
  const box = await sandbox();
  box.profile("hasty", "limits: { minutes: 0.005 }");
  const task = box.model.script("t", call("bash", { command: "sleep 1" }), "so far");
  const { spare, finish } = await withSpare(box, box.pi(), {}, call("pions_delegate", { profile: "hasty", task }));
  expect(await finish()).toMatchObject([{ operationId: spare, all: expect.stringContaining("0.005 minutes") }]);
});

test("a streamed call that names its profile last keeps the worker that booted for it", async () => {
  const box = await sandbox();
  let draft;
  const writingMs = async () => {
    draft = await draftOf(box);
  };
  // Half of the name is none that is on offer.
  const calls = [["pions_delegate", { task: "t", profile: "scout" }]];
  const [reply] = await box.pi().prompt({ calls, writingMs, heldBack: 4 });
  expect(reply.operationId).toBe(draft);
  expect(box.model.workerRequests.at(-1).tools).not.toContain("write");
});

longTest(
  "a dialog that opens as a spare starts reaches the person, though the spare takes on a profile meanwhile",
  async () => {
    const box = await sandbox({ settings: { extensions: [fixture("asks.js")] } });
    const pi = box.pi({ env: { ASKS: "input" } });
    pi.answerDialogs(() => ({ value: "heron-77" }));
    const { finish } = await withSpare(box, pi, {}, call("pions_delegate", { profile: "scout", task: "t" }));
    const [{ operationId, state }] = await finish();
    expect([state, box.record(operationId, "answered").question]).toEqual(["completed", "Licence number?"]);
  },
);

test("a tool that an extension has switched off in a worker stays off when Pions adds or withdraws others", async () => {
  const box = await sandbox({ settings: { extensions: [fixture("no-writing.js")] } });
  box.profile("writer", "tools: read, write, bash");
  const asked = call("pions_delegate", { profile: "writer", task: "t" });
  const { spare, finish } = await withSpare(box, box.pi({ env: { NO_WRITING: "worker" } }), { check: "true" }, asked);
  expect(await finish()).toMatchObject([{ operationId: spare, state: "completed" }]);
  expect(box.model.workerRequests.map(({ tools }) => tools.includes("write"))).toEqual([false, false]);
});

test("a tool that an extension has switched off in the caller stays off when Pions adds its own", async () => {
  const box = await sandbox({ config: { diligence: true } });
  const args = ["--extension", fixture("no-writing.js"), "--tools", "read,write,pions_delegate"];
  await box.pi({ args, env: { NO_WRITING: "caller" } }).prompt("ok");
  expect(box.model.parentRequests.at(-1).tools).toEqual(["read", "pions_delegate"]);
});
