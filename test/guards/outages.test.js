import { expect, test } from "vitest";
import { pauseAfter, retryAfterMs } from "../../src/guards/outage-rule.ts";

const NOW = Date.parse("2027-01-02T10:00:00Z");

test.each([
  [{ "retry-after": "60" }, 60_000],
  [{ "retry-after": "Sat, 02 Jan 2027 10:02:00 GMT" }, 120_000],
  [{ "retry-after": "1", "retry-after-ms": "250" }, 250],
  [{ "retry-after": "soon" }, undefined],
  [{}, undefined],
])("%j asks for a wait of %s ms", (headers, expected) => expect(retryAfterMs(headers, NOW)).toBe(expected));

test("a pause is never shorter than the provider asks for", () => {
  expect([0, 1].map((chance) => pauseAfter(1, 60_000, 2000, chance))).toEqual([60_000, 65_000]);
});

test("pauses double up to two minutes, and chance takes off up to half", () => {
  expect([1, 2, 7, 30].map((failures) => pauseAfter(failures, undefined, 2000, 1))).toEqual([
    2000, 4000, 120_000, 120_000,
  ]);
  expect(pauseAfter(2, undefined, 2000, 0)).toBe(2000);
});
