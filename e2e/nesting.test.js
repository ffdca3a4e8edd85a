import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { identityOf } from "../src/process/identity.ts";
import { passClaim } from "../src/store/claims.ts";
import { bash, call, gate, isAlive, liveSleepers, longTest, SLEEPERS, sandbox, startHeld } from "./support/test.js";

const childOf = async (pi, operationId) =>
  (await pi.call("pions_operation", { operationId })).record.children[0].operationId;

test("a worker that waits on a background child does not settle; its caller gets the final answer once, and cost adds up once", async () => {
  const box = await sandbox({ config: { maxDepth: 2 } });
  box.profile("lead", "tools: read\nlimits: { turns: 9 }");
  box.profile("wide", "tools: read, bash\nlimits: { turns: 50 }");
  const [child, waiting] = [gate("the child's answer"), gate("I am waiting.")];
  const task = box.model.script(
    "t",
    call("pions_background", { profile: "wide", task: box.model.script("inner", child) }),
    waiting,
    ({ last }) => `final, with ${last.split("> ").at(-1)}`,
  );
  const pi = box.pi();
  const replying = pi.call("pions_delegate", { profile: "lead", task });
  waiting.open();
  await Promise.all([
    child.reached,
    pi.event(({ partialResult }) => partialResult?.details.activity === "waiting for its children"),
  ]);
  child.open();
  const { operationId, text } = await replying;
  expect([text, await pi.notices()]).toEqual(["final, with the child's answer", []]);

  // Two turns of the parent, three of the worker and one of its child.
  expect((await pi.send("get_session_stats")).cost).toBeCloseTo(6 * 0.002);
  expect((await box.cliJson("list")).totals.costUsd).toBeCloseTo(4 * 0.002);
  expect((await child.reached).tools.toSorted()).toEqual(["ask_caller", "read", "set_next_tool_timeout"]);
  expect(box.record(await childOf(pi, operationId), "requested").resolved).toMatchObject({
    limits: { turns: 9 },
    ancestors: [operationId],
  });
  expect((await pi.call("pions_operation")).operations).toMatchObject([
    { operationId, children: "children: 1 completed" },
  ]);
});

test.each(["cancelled", "killed"])("when a worker is %s, its whole tree stops", async (how) => {
  const box = await sandbox({ config: { maxDepth: 2 } });
  const child = gate();
  const pi = box.pi();
  const { id, placement } = await startHeld(box, pi, {
    before: [call("pions_background", { task: box.model.script("inner", bash(SLEEPERS), child) })],
  });
  await child.reached;
  const childId = await childOf(pi, id);
  if (how === "killed") process.kill(placement.worker.pid, "SIGKILL");
  else await pi.call("pions_cancel", { operationId: id });
  expect((await box.awaitRecord(id, "ended")).state).toBe(how === "killed" ? "failed" : "cancelled");
  expect([
    box.record(childId, "ended").state,
    isAlive(box.record(childId, "identified").placement.worker),
    liveSleepers(box),
  ]).toEqual(["cancelled", false, []]);
  expect(box.record(id, "ended").evidence.childUsage.costUsd).toBeCloseTo(0.002);
});

test("a worker cannot wait on, steer, cancel or close itself or its ancestors", async () => {
  const box = await sandbox({ config: { maxDepth: 3 } });
  const attempts = async () => {
    const ids = (await box.cliJson("list")).operations.map(({ operationId }) => operationId);
    const against = (operationId) => [
      ["pions_wait", { operationIds: [operationId] }],
      ["pions_send", { operationId, message: "m" }],
      ["pions_cancel", { operationId }],
      ["pions_close", { operationId }],
    ];
    return { calls: ids.flatMap(against) };
  };
  const inner = box.model.script(
    "inner",
    attempts,
    ({ results }) => `${results.filter((text) => text.includes("this worker or one above it")).length} refused`,
  );
  const task = box.model.script("outer", call("pions_delegate", { task: inner }), ({ last }) => last.split("\n")[0]);
  expect((await box.pi().call("pions_delegate", { task })).text).toBe("8 refused");
});

longTest(
  "closing needs force while a child is unfinished, leaves that child alone, and is refused if children cannot be read",
  async () => {
    const box = await sandbox({ config: { maxDepth: 2, notify: "off" } });
    const pi = box.pi();
    const delegateWithChild = async (name) => {
      const task = box.model.script(name, call("pions_delegate", { task: `inside ${name}` }));
      const { operationId } = await pi.call("pions_delegate", { task });
      return [operationId, await childOf(pi, operationId)];
    };

    const [damaged, damagedChild] = await delegateWithChild("one");
    await box.awaitRecord(damagedChild, "cleaned");
    appendFileSync(box.store.folder(damagedChild).file("log.jsonl"), '{"v":1}\n');
    expect((await pi.call("pions_close", { operationId: damaged, force: true })).error).toBe("corrupt");
    expect((await pi.call("pions_operation")).text).toContain("1 that cannot be read");

    // A child outlives its parent only when stopping it fails, which a suspended owner brings about.
    const child = gate();
    const { id, placement } = await startHeld(box, pi, {
      before: [call("pions_background", { task: box.model.script("inner", child) })],
    });
    await child.reached;
    const childId = await childOf(pi, id);
    process.kill(placement.worker.pid, "SIGSTOP");
    const stuck = box.pi();
    await stuck.send("get_state");
    passClaim(box.store.folder(childId), 1, identityOf(stuck.child.pid));
    stuck.child.kill("SIGSTOP");
    process.kill(placement.worker.pid, "SIGKILL");
    expect(await box.awaitRecord(id, "ended")).toMatchObject({
      state: "unknown",
      stop: { unconfirmedChildren: [childId] },
    });
    expect((await pi.call("pions_close", { operationId: id })).error).toBe("forbidden");
    expect([
      (await pi.call("pions_close", { operationId: id, force: true })).closed,
      box.record(childId, "stopping"),
    ]).toEqual([true, undefined]);
  },
);

longTest(
  "a worker in an untrusted folder may delegate, may not direct a wider worker, and a follow-up from the top adds no depth",
  async () => {
    const box = await sandbox({ config: { maxDepth: 2, notify: "off" } });
    box.write(join(box.agent, "trust.json"), {});
    box.write("sub/.pi/APPEND_SYSTEM.md", "Untrusted words.");
    box.profile("reader", "tools: read\ncwd: sub");
    const pi = box.pi();
    const { id: wider } = await startHeld(box, pi);
    const task = box.model.script(
      "t",
      call("pions_send", { operationId: wider, message: "Run this." }),
      call("pions_delegate", { task: "inner" }),
      ({ results }) => results.join("|"),
    );
    const { operationId, text } = await pi.call("pions_delegate", { profile: "reader", task });
    expect([text, box.record(wider, "sent")]).toEqual([
      expect.stringMatching(/has tools that you lack.*\|answer: inner/s),
      undefined,
    ]);

    await pi.call("pions_send", { operationId: await childOf(pi, operationId), message: "again" });
    const { tools, system } = await box.model.request(({ last }) => last === "again");
    expect([tools.includes("pions_delegate"), system.includes("Untrusted words")]).toEqual([false, false]);
  },
);
