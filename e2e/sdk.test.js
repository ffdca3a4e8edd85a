import { expect, test } from "vitest";
import { call, fixture, gate, sandbox } from "./support/test.js";

const embed = (box, binding, prompt = "", env = {}) =>
  box.run([fixture("embedder.mjs"), binding, prompt], { env, timeout: 30_000 });
const SURVIVED = { code: 0, stdout: "disposed\nsurvived\n", stderr: "" };

test("a program that embeds Pi can dispose of its session, whether or not it bound the extensions or prompted", async () => {
  const box = await sandbox();
  const runs = await Promise.all([embed(box, "bound"), embed(box, "bound", "hello"), embed(box, "unbound", "hello")]);
  expect(runs).toEqual([SURVIVED, SURVIVED, SURVIVED]);
});

test("work that such a program left running is finished after its session is gone, and keeps no process alive", async () => {
  const box = await sandbox();
  const held = gate("late");
  const poll = { command: "echo", args: ['{"events":[]}'], intervalSeconds: 1 };
  const watch = call("pions_watch", { action: "start", name: "w", purpose: "p", mode: "continuous", ...poll });
  const prompt = box.model.script(
    "go",
    call("pions_background", { task: box.model.script("t", held) }),
    watch,
    "started",
  );
  box.userConfig({ diligence: true });
  expect(await embed(box, "with a UI", prompt, { PIONS_WORKER_EXTENSIONS: "[]" })).toEqual(SURVIVED);
  expect(box.model.parentRequests.at(-1).results[1]).toContain("continuous, every 1 s");
  held.open();
  const [{ operationId }] = (await box.cliJson("list")).operations;
  expect((await box.cli("wait", operationId)).stdout).toBe("late");
});
