import fc from "fast-check";
import { expect, test } from "vitest";
import { apply } from "../../src/operation/state.ts";
import { decide } from "../../worker-extension/core/decide.ts";
import { blockOf, NEW_WORKER } from "../../worker-extension/core/state.ts";
import { RUNS, requestOf, SEED, WORKER } from "../support/operations.js";

const IDLE = { isIdle: true, willRunAgain: false, hasAnswer: true, turns: 1 };
const BUSY = { ...IDLE, isIdle: false };
const START = { type: "start", start: { type: "start", requirements: [] } };
const WORKING = [
  [{ type: "session_opened" }],
  [START],
  [{ type: "task_taken" }, BUSY],
  [{ type: "run_started" }, BUSY],
];
const ANSWERED = [{ type: "run_ended", how: "answered" }];
const TYPED = [{ type: "typed", text: "What have you found?" }, BUSY];
const message = (id, more) => ({
  type: "message",
  message: { id, text: id, by: "caller", answersQuestion: false, ...more },
});
const question = (id) => ({ type: "wait_opened", wait: { id, block: { cause: "question", text: `q${id}` } } });

function play(steps) {
  let state = NEW_WORKER;
  const decisions = steps.map(([input, facts = IDLE]) => {
    const decision = { before: state, input, facts, ...decide(state, input, facts) };
    state = decision.state;
    return decision;
  });
  const effects = decisions.flatMap((decision) => decision.effects);
  return { state, decisions, effects, last: decisions.at(-1)?.effects.map(({ type }) => type) };
}

test("a run that ends with an answer settles the worker", () => {
  expect(play([...WORKING, ANSWERED]).effects.at(-1)).toEqual({ type: "settle", keepsText: true });
});

test("Escape pauses, and a message that was waiting is neither delivered nor resumes the worker", () => {
  const { state } = play([
    ...WORKING,
    [message("steer"), BUSY],
    [{ type: "escape" }, BUSY],
    [{ type: "turn_ended", isClean: false, goesOn: true }, BUSY],
    [{ type: "run_ended", how: "aborted" }],
    [{ type: "person_left" }],
  ]);
  expect(blockOf(state).cause).toBe("paused");
  expect(state.inbox).toHaveLength(1);
});

test("an Escape that only closed a menu does not hold the answer back", () => {
  const { last } = play([...WORKING, [{ type: "escape" }, BUSY], [{ type: "model_replied" }, BUSY], ANSWERED]);
  expect(last).toEqual(["settle"]);
});

test("a reply to a person is held until they hand it back", () => {
  expect(blockOf(play([...WORKING, TYPED, ANSWERED]).state).cause).toBe("held");
  expect(play([...WORKING, TYPED, ANSWERED, [{ type: "done" }]]).last).toEqual(["report", "settle"]);
});

test("when the person has left, the worker is told to finish, and its next answer is the result", () => {
  const left = [...WORKING, TYPED, ANSWERED, [{ type: "person_left" }]];
  expect(play(left).effects).toContainEqual({ type: "start_run", prompt: { type: "finish" } });
  expect(play([...left, ANSWERED]).last).toEqual(["settle"]);
});

test("typing the answer to its question starts no hold", () => {
  expect(play([...WORKING, [question(1), BUSY], TYPED, ANSWERED]).last).toEqual(["settle"]);
});

test("an answer to an earlier question does not answer the next one", () => {
  const answer = (id) => [message(id, { answersQuestion: true, answers: 2 }), BUSY];
  const { effects } = play([...WORKING, [question(1), BUSY], answer("yes"), [question(2), BUSY], answer("yes again")]);
  expect(effects.filter(({ type }) => type === "end_wait")).toEqual([{ type: "end_wait", id: 1, answer: "yes" }]);
});

const number = fc.integer({ min: 1, max: 4 });
const PLAIN = [
  "session_opened",
  "task_taken",
  "run_started",
  "model_replied",
  "interrupted",
  "escape",
  "key",
  "person_left",
  "done",
  "look",
];
const CAUSE = { reason: "looping", message: "It loops." };
const anyInput = fc.oneof(
  { weight: 12, arbitrary: fc.constantFrom(START, TYPED[0], ...PLAIN.map((type) => ({ type }))) },
  {
    weight: 3,
    arbitrary: fc.constantFrom("answered", "errored", "aborted").map((how) => ({ type: "run_ended", how })),
  },
  {
    weight: 3,
    arbitrary: fc
      .tuple(number, fc.record({ answersQuestion: fc.boolean(), answers: number, interrupts: fc.boolean() }))
      .map(([id, more]) => message(String(id), more)),
  },
  {
    weight: 3,
    arbitrary: fc.record({
      type: fc.constant("turn_ended"),
      isClean: fc.boolean(),
      goesOn: fc.boolean(),
      reached: fc.constantFrom(undefined, undefined, "2 turns"),
    }),
  },
  { weight: 2, arbitrary: number.chain((id) => fc.constantFrom(question(id), { type: "wait_closed", id })) },
  fc.constantFrom(
    { type: "session_closed" },
    { type: "dismiss" },
    { type: "halt", cause: CAUSE },
    { type: "fail", cause: CAUSE },
    { type: "time_up", limit: "1 minutes" },
    { type: "wrap_up_over" },
  ),
);
const anyFacts = fc.record({
  isIdle: fc.boolean(),
  willRunAgain: fc.boolean(),
  hasAnswer: fc.boolean(),
  turns: number,
});

/** Throws unless the owner's log would take every one of these reports, in this order. */
function expectRecordable(reports) {
  const sent = ["1", "2", "3", "4"].map((id) => ({ type: "sent", id }));
  let operation;
  for (const event of [requestOf(), { type: "identified", ...WORKER }, ...sent, ...reports]) {
    operation = apply(operation, event);
    expect(operation, JSON.stringify(event)).toBeDefined();
  }
}

test("invariants 2 and 16 hold in any order of what Pi, the owner and a person do", () => {
  const reached = new Set();
  const property = fc.property(fc.array(fc.tuple(anyInput, anyFacts), { maxLength: 30, size: "max" }), (steps) => {
    const { decisions, effects } = play([...WORKING, ...steps]);
    const times = (type) => effects.filter((effect) => effect.type === type).length;
    expect(times("give_task")).toBe(1);
    expect(times("settle")).toBeLessThanOrEqual(1);
    expect(times("exit")).toBeLessThanOrEqual(1);
    expectRecordable(effects.flatMap(({ report }) => report ?? []));

    for (const { state, facts, effects: decided } of decisions) {
      reached.add(blockOf(state)?.cause);
      const isResult = decided.some(({ type, cause }) => type === "settle" && !cause);
      if (isResult) expect(state).toMatchObject({ isConversing: false, isPaused: false, inbox: [] });
      if (decided.some(({ prompt }) => prompt)) expect(state.isPaused).toBe(false);

      const isAtRest = facts.isIdle && !facts.willRunAgain && !["running", "expected"].includes(state.run);
      const isLive = state.phase === "working" && state.session === "prepared" && !state.exit;
      if (isAtRest && isLive) expect(blockOf(state), "A worker at rest settles or says why not").toBeDefined();
    }
  });
  fc.assert(property, { seed: SEED, numRuns: RUNS });
  expect([...reached]).toEqual(expect.arrayContaining(["paused", "held", "question"]));
});
