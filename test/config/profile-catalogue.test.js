import fc from "fast-check";
import { expect, test } from "vitest";
import { describeProfiles, MAX_CATALOGUE_BYTES } from "../../src/config/profile-catalogue.ts";
import { RUNS, SEED } from "../support/operations.js";

const many = (count, description) => Array.from({ length: count }, (_, index) => ({ name: `p${index}`, description }));
const LONG = `Reads logs. ${"It is thorough. ".repeat(40)}Never use it for code.`;

test("no profiles cost nothing", () => {
  expect(describeProfiles([])).toBe("");
});

test("a long description stays whole while there is room", () => {
  expect(describeProfiles(many(1, LONG))).toContain(`p0: ${LONG}`);
});

test("a description that is cut keeps what the profile is for and what it is not for", () => {
  expect(describeProfiles(many(20, LONG))).toContain("p19: Reads logs. Never use it for code.");
});

test("long descriptions take no room from a short one", () => {
  expect(describeProfiles([...many(20, LONG), { name: "z", description: "Counts. Sorts." }])).toMatch(
    /z: Counts. Sorts.$/,
  );
});

test("sample dialogues are left out", () => {
  const description = "Reads logs. Examples:\\n\\n<example>user: hello</example>";
  expect(describeProfiles(many(1, description))).toMatch(/p0: Reads logs\.$/);
});

test("a profile that is not for the model is not shown", () => {
  expect(describeProfiles([{ name: "mine", isUnlisted: true }])).toBe("");
});

test("profiles that there is no room to name are counted", () => {
  expect(describeProfiles(many(900, LONG))).toMatch(/\nand \d+ more$/);
});

test("the catalogue stays within its bound", () => {
  const description = fc.string({ unit: "grapheme", maxLength: 300, size: "max" });
  const profiles = fc.array(fc.record({ name: fc.string({ minLength: 1, maxLength: 80, size: "max" }), description }), {
    maxLength: 60,
    size: "max",
  });
  const property = fc.property(profiles, (given) => Buffer.byteLength(describeProfiles(given)) <= MAX_CATALOGUE_BYTES);
  fc.assert(property, { seed: SEED, numRuns: Math.min(RUNS, 100) });
});
