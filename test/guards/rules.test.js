import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../src/config/settings.ts";
import { FRESH_STREAK, nextStep } from "../../src/guards/continuation-rule.ts";
import { checkpoints } from "../../src/guards/feedback.ts";
import { LoopDetector } from "../../src/guards/loop-rule.ts";

const { guards } = DEFAULT_SETTINGS;

describe("continuation", () => {
  /** What the guard does about each of these stops, which come `gapMs` apart. */
  function stepsFor(stops, gapMs = 0) {
    let streak = FRESH_STREAK;
    return stops.map((stop, index) => {
      const step = nextStep(
        streak,
        { outputTokens: 500, contextPercent: 10, compactedSince: false, ...stop },
        index * gapMs,
        guards.continuation,
      );
      streak = step.streak ?? streak;
      return step.cause ?? (step.warning ? "warn" : step.type);
    });
  }

  test("each cause is continued three times in a row, whatever other causes come between", () => {
    const stops = Array(4)
      .fill([{ type: "length" }, { type: "empty" }])
      .flat();
    expect(stepsFor(stops)).toEqual([...Array(3).fill(["length", "premature"]).flat(), "warn", "warn"]);
  });

  test("an answer and a permanent error are left alone", () => {
    expect(stepsFor([{ type: "answer" }, { type: "permanent", compactedSince: true }])).toEqual(["rest", "rest"]);
  });

  test("a starved length stop compacts twice a streak, 60 s apart, and then warns", () => {
    const starved = { type: "length", outputTokens: 64, contextPercent: 90 };
    expect(stepsFor([starved, starved, starved], 60_000)).toEqual(["compact", "compact", "warn"]);
    expect(stepsFor([starved, starved], 59_999)).toEqual(["compact", "warn"]);
    expect(
      stepsFor([
        { ...starved, outputTokens: 65 },
        { ...starved, contextPercent: 89 },
      ]),
    ).toEqual(["length", "length"]);
  });
});

describe("loops", () => {
  const ok = (call, result, tool = "bash") => ({ tool, call, result, failed: false });
  const times = (amount, make) => Array.from({ length: amount }, (_, index) => make(index)).flat();

  function strikesIn(calls, gapMs = 0) {
    const detector = new LoopDetector(guards.loops);
    return calls.flatMap((call, index) => {
      const strike = detector.observe(call, index * gapMs);
      return strike ? { at: index + 1, ...strike } : [];
    });
  }

  test.each([
    ["the same call and result", times(3, () => ok("a", "r")), 3, /same bash call .* 3 times/],
    [
      "one tool failing with a counter",
      times(12, (n) => ({ ...ok(`c${n}`, `r${n}`), failed: true })),
      12,
      /bash failed 12 times/,
    ],
    ["calls that only repeat results", times(24, (n) => ok(`c${n}`, "nothing found")), 24, /24 calls changed no file/],
    ["a cycle of 2", times(2, () => [ok("a", "1"), ok("b", "2")]), 4, /cycle of 2/],
    ["a cycle of 32", times(2, () => times(32, (n) => ok(`c${n}`, `r${n}`))), 64, /cycle of 32/],
    [
      "an edit that is made and undone",
      times(2, () => [ok("ab", "done", "edit"), ok("ba", "done", "edit")]),
      4,
      /cycle of 2/,
    ],
  ])("%s is noticed at the call that completes it", (_case, calls, at, pattern) => {
    expect(strikesIn(calls)).toEqual([{ at, number: 1, pattern: expect.stringMatching(pattern) }]);
  });

  test.each([
    ["reading new files, even empty ones", times(200, (n) => ok(`f${n}`, "", "read"))],
    [
      "silent commands that differ, between the same passing tests",
      times(200, (n) => [{ ...ok(`sed ${n}`, ""), isSilent: true }, ok("test", "green")]),
    ],
    ["polling whose results change", times(200, (n) => [ok("sleep", ""), ok("poll", `r${n}`)])],
    [
      "the same failing test between edits",
      times(200, (n) => [ok(`e${n}`, "done", "edit"), { ...ok("test", "red"), failed: true }]),
    ],
  ])("%s never fires", (_case, calls) => {
    expect(strikesIn(calls)).toEqual([]);
  });

  test("strikes are 90 s apart, and progress starts the count again", () => {
    const loop = (amount) => times(amount, () => ok("a", "r"));
    expect(strikesIn(loop(21), 10_000).map(({ at, number }) => [at, number])).toEqual([
      [3, 1],
      [12, 2],
      [21, 3],
    ]);
    expect(strikesIn([...loop(3), ok("b", "new"), ...loop(3)]).map(({ number }) => number)).toEqual([1, 1]);
  });
});

test("feedback checkpoints are grouped by category and bounded, and count what they leave out", () => {
  const items = Array.from({ length: 50 }, (_, n) => ({
    id: `id${n}`,
    category: n % 2 ? "tests" : "style",
    text: "x".repeat(40),
  }));
  const text = checkpoints(items, 300);
  expect(text).toMatch(
    /^style:\n- \[id0\].*\n- \[id2\].*\n- \[id4\].*\ntests:\n- \[id1\].*\n- \[id3\].*\n45 older ones are not shown\.$/,
  );
  expect(text.length).toBeLessThanOrEqual(300);
});
