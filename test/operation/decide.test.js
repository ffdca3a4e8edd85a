import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../src/operation/decide.ts";
import { decideDraft, isSpent, NEW_DRAFT } from "../../src/operation/draft.ts";
import { apply } from "../../src/operation/state.ts";
import { planStop } from "../../src/operation/stop-policy.ts";
import { DEAD, goodLife, offerOf, RUNS, requestOf, SEED, stopped, WORKER } from "../support/operations.js";

const [HELLO, STARTED, RESULT] = goodLife();
const CANCEL = { type: "cancel", by: "a test" };

function play(inputs, request = requestOf()) {
  let operation = apply(undefined, request);
  const steps = inputs.map((input) => {
    const before = operation;
    const { record, effects } = decide(operation, input);
    for (const event of record) operation = apply(operation, event);
    return { input, before, after: operation, record, effects };
  });
  return { operation, steps };
}

test.each([
  ["an accepted result and a confirmed stop", [HELLO, STARTED, RESULT, stopped()], "completed", undefined],
  ["a result before a cancel", [HELLO, STARTED, RESULT, CANCEL, stopped()], "completed", undefined],
  ["a cancel before a result", [HELLO, STARTED, CANCEL, RESULT, stopped()], "cancelled", "cancelled"],
  [
    "a result whose worker cannot be stopped",
    [HELLO, STARTED, RESULT, stopped({ worker: "alive" })],
    "unknown",
    "stop_unconfirmed",
  ],
  [
    "a cancel that leaves a process",
    [HELLO, CANCEL, stopped({ leftRunning: [{ ...DEAD, name: "x" }] })],
    "unknown",
    "stop_unconfirmed",
  ],
  [
    "a cancel that leaves a child",
    [HELLO, CANCEL, stopped({ unconfirmedChildren: ["c"] })],
    "unknown",
    "stop_unconfirmed",
  ],
  ["a death with an exit status, even 0", [HELLO, STARTED, stopped()], "failed", "worker_exited"],
  ["a death with no exit status", [HELLO, STARTED, stopped({ exitStatus: undefined })], "unknown", "worker_vanished"],
  [
    "a worker whose liveness cannot be told",
    [HELLO, STARTED, stopped({ worker: "unsure" })],
    "unknown",
    "stop_unconfirmed",
  ],
  [
    "a start that comes too late",
    [HELLO, { type: "deadline", of: "start" }, STARTED, stopped()],
    "failed",
    "start_timeout",
  ],
])("invariants 5 and 6: %s ends as it can be proven", (_case, inputs, state, reason) => {
  const { end } = play(inputs).operation;
  expect([end.state, end.cause?.reason]).toEqual([state, reason]);
});

test.each([
  ["model", { model: { provider: "p", id: "m-mini" } }],
  ["thinking level", { thinkingLevel: "low" }],
  ["folder", { cwd: "/home" }],
  ["tool", { tools: ["read", "subagent"] }],
])("invariant 11: a worker with another %s gets no task", (what, difference) => {
  const { steps, operation } = play([
    { type: "hello", worker: { ...WORKER, observed: { ...WORKER.observed, ...difference } } },
  ]);
  expect(steps[0].effects).not.toContain("instruct");
  expect(operation.toward.cause.message).toContain(what);
});

test("a queued operation that is adopted without its environment fails, and with it keeps its place", () => {
  const adopt = (hasEnvironment) =>
    play([{ type: "adopt", owner: DEAD, hasEnvironment }], requestOf(undefined, { queued: true })).operation;
  expect(adopt(false).toward.cause.reason).toBe("environment_lost");
  expect(adopt(true).state).toBe("queued");
});

const number = fc.integer({ min: 1, max: 5 });
const anyInput = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom(HELLO, STARTED, { type: "admit" }) },
  { weight: 2, arbitrary: fc.string().map((text) => ({ type: "result", offer: offerOf(Buffer.from(text)) })) },
  fc.constantFrom(
    CANCEL,
    { type: "lost" },
    { type: "unlaunched" },
    { type: "deadline", of: "start" },
    { type: "cleaned", workspace: "none" },
  ),
  fc.boolean().map((hasEnvironment) => ({ type: "adopt", owner: DEAD, hasEnvironment })),
  number.map((id) => ({ type: "send", message: { id: String(id), text: "t", by: "b" } })),
  fc.tuple(fc.constantFrom("blocked", "resumed", "taken", "delivered"), number).map(([type, report]) => ({
    type: "report",
    report: { type, report, cause: "question", text: "?", messageId: String(report) },
  })),
  fc
    .record({
      worker: fc.constantFrom("gone", "gone", "alive", "unsure"),
      exitStatus: fc.constantFrom(0, 137, undefined),
      leftRunning: fc.constantFrom([], [], [{ ...DEAD, name: "x" }]),
    })
    .map(stopped),
);

test("invariants 2 to 6 hold in any order of results, cancels, deaths and adoptions", () => {
  const reached = new Set();
  const property = fc.property(fc.array(anyInput, { maxLength: 30, size: "max" }), fc.boolean(), (inputs, queued) => {
    const { operation, steps } = play(inputs, requestOf(undefined, { queued }));
    const records = steps.flatMap(({ record }) => record);
    const times = (type) => records.filter((event) => event.type === type).length;
    for (const type of ["admitted", "identified", "started", "accepted", "stopping", "ended"])
      expect(times(type)).toBeLessThanOrEqual(1);
    expect(times("accepted") + times("stopping")).toBeLessThanOrEqual(1);
    expect(steps.filter(({ effects }) => effects.includes("launch")).length).toBeLessThanOrEqual(1);
    expect(new Set(operation.messages.map(({ id }) => id)).size).toBe(operation.messages.length);

    for (const { input, before, after, effects } of steps) {
      if (effects.includes("instruct")) expect(after.worker && !after.toward && !after.end).toBe(true);
      if (effects.includes("dismiss")) expect(after.toward ?? after.end).toBeDefined();
      if (before.acceptance) expect(after.acceptance).toBe(before.acceptance);
      if (before.acceptance && input.type === "result") expect(effects).toEqual(["dismiss"]);
      if (before.end) expect([after.end, after.state]).toEqual([before.end, before.state]);
      if (input.type === "stopped") expect(after.end).toBeDefined();
      const plan = planStop(after, false);
      if (plan.leavesWorkRunning) expect(after.acceptance).toMatchObject({ type: "accepted" });
      if (plan.first === "SIGKILL") expect(after).toMatchObject({ started: false });
      if (after.acceptance) expect(plan).toMatchObject({ first: "ask", needsLastOutput: false });
    }

    const { end, acceptance } = operation;
    reached.add(end?.state);
    if (end && end.state !== "unknown") expect(end.stop.worker).toBe("gone");
    if (end?.state === "completed") expect(acceptance).toBeDefined();
    if (end?.state === "cancelled") expect([acceptance, end.stop.leftRunning]).toEqual([undefined, []]);
    if (end && end.state !== "completed") expect(end.cause.reason).toBeTruthy();
  });
  fc.assert(property, { seed: SEED, numRuns: RUNS });
  expect([...reached]).toEqual(expect.arrayContaining(["completed", "failed", "cancelled", "unknown"]));
});

test("a draft decides nothing for good: its operation ends up as if the inputs had come after the request", () => {
  const property = fc.property(fc.array(anyInput, { maxLength: 10 }), (inputs) => {
    const draft = inputs.reduce((earlier, input) => decideDraft(earlier, input).draft, NEW_DRAFT);
    const request = requestOf();
    expect(play(draft.inputs, request).operation).toEqual(play(inputs, request).operation);
    if (!isSpent(draft)) expect(play(draft.inputs, request).operation.state).toBe("starting");
  });
  fc.assert(property, { seed: SEED, numRuns: RUNS });
});

test("a question takes one answer, and only from a sender who saw it", () => {
  const asked = { type: "report", report: { type: "blocked", report: 2, cause: "question", text: "Which?" } };
  const send = (id, answers) => ({ type: "send", message: { id, text: "t", by: "b", answers } });
  const { messages } = play([
    HELLO,
    STARTED,
    asked,
    send("blind"),
    send("stale", 1),
    send("first", 2),
    send("second", 2),
  ]).operation;
  expect(messages.filter(({ answersQuestion }) => answersQuestion).map(({ id }) => id)).toEqual(["first"]);
});
