import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";

const isLong = Boolean(process.env.PIONS_LONG);

export default defineConfig({
  test: {
    include: ["test/**/*.test.js", "e2e/**/*.test.js"],
    testTimeout: isLong ? 1_800_000 : 60_000,
    // What code in the tests' own process logs must not reach the user's store.
    env: { PIONS_STATE_DIR: join(tmpdir(), `pions-tests-${process.getuid()}`) },
    hookTimeout: 30_000,
    // Most of an end-to-end test is waiting for other processes, so there is room for more than one file a core.
    maxWorkers: 3,
    expect: { poll: { timeout: 15_000, interval: 20 } },
  },
});
