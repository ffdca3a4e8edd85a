import fc from "fast-check";
import { expect, test } from "vitest";
import { clip, firstBytes, oneLine, plain, plainJson, quote } from "../../src/base/plain.ts";
import { SEED } from "../support/operations.js";

const hostile = fc
  .array(
    fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom("\x1b[2J", "\x9b1m", "\r", "\n", "\r\n", "\u2028", "\x85", "\u202e", "😀"),
    ),
  )
  .map((parts) => parts.join(""));
const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202e]/;

test("no text can act in a terminal, leave its line or leave its quotation", () => {
  const property = fc.property(hostile, (text) => {
    for (const shown of [plain(text), plainJson(text), quote(text), oneLine(text, 50)])
      expect(shown).not.toMatch(ACTIVE);
    expect(oneLine(text, 50)).toMatch(/^[^\n]{0,50}$/);
    expect(
      quote(text)
        .split("\n")
        .filter((line) => !line.startsWith("> ")),
    ).toEqual([]);
    expect(JSON.parse(plainJson(text))).toBe(text);
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});

test("cutting never splits a character", () => {
  const property = fc.property(hostile, fc.integer({ min: 1, max: 30 }), (text, most) => {
    const start = firstBytes(text, most);
    expect([text.startsWith(start), Buffer.byteLength(start) <= most, clip(text, most).isWellFormed()]).toEqual([
      true,
      true,
      true,
    ]);
    expect(start === text || Buffer.byteLength(start) > most - 4).toBe(true);
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});
