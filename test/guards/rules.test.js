import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../src/config/settings.ts";
import { FRESH_STREAK, nextStep } from "../../src/guards/continuation-rule.ts";
import { checkpoints } from "../../src/guards/feedback.ts";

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
