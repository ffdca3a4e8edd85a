import { expect, test } from "vitest";
import { stopDescendants } from "../../src/process/stop.ts";
import { standInWorker } from "./stand-in-worker.js";

async function timeStop(worker, script) {
  worker.start(`${script}; echo $$ >pid; while :; do sleep 0.05; done`);
  await worker.processIn("pid");
  const startMs = performance.now();
  const { survivors } = await stopDescendants(worker.mark, []);
  expect(survivors).toEqual([]);
  return performance.now() - startMs;
}

test("a server that needs a second to flush gets it", async () => {
  const worker = standInWorker();
  await timeStop(worker, "trap 'sleep 1 && echo flushed >data; exit' TERM");
  expect(worker.read("data")).toBe("flushed\n");
});

test("a stop in which all exit at once does not wait out the grace", async () => {
  expect(await timeStop(standInWorker(), "true")).toBeLessThan(1500);
});

test("a process that ignores SIGTERM is killed after three seconds", async () => {
  expect(await timeStop(standInWorker(), "trap '' TERM")).toBeGreaterThanOrEqual(3000);
});
