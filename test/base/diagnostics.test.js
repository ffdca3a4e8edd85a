import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { failuresSince, logFailure, orLog } from "../../src/base/diagnostics.ts";
import { temporaryFolder } from "../support/operations.js";

afterEach(() => vi.unstubAllEnvs());

function inNewStore() {
  const root = temporaryFolder();
  vi.stubEnv("PIONS_STATE_DIR", root);
  return root;
}

test("a failure that work carries on without is logged, with its secrets masked", async () => {
  inNewStore();
  vi.stubEnv("SOME_TOKEN", "0123456789abcdef");
  expect(await orLog("water the plants", Promise.reject(new Error("no 0123456789abcdef\nhere")))).toBeUndefined();
  expect(failuresSince(0)).toEqual([expect.stringMatching(/could not water the plants: no \[masked\] here$/)]);
});

test("the log stays small and private", () => {
  const root = inNewStore();
  for (let number = 0; number < 1000; number++) logFailure("count", `${number} ${"x".repeat(1000)}`);
  const files = readdirSync(root).map((name) => statSync(join(root, name)));
  expect(files.map(({ mode }) => mode & 0o777)).toEqual([0o600, 0o600]);
  expect(Math.max(...files.map(({ size }) => size))).toBeLessThan(34 * 1024);
  expect(failuresSince(0).at(-1)).toContain("count: 999");
});
