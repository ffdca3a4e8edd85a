// macOS has no /proc, so there Pions asks `ps`. These tests take that path on Linux.
import { chmodSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { installAsOnMacos } from "./support/macos.js";
import { bash, liveSleepers, SLEEPERS, sandbox, startHeld } from "./support/test.js";

async function asOnMacos() {
  const box = await sandbox({ config: { notify: "off" } });
  return { box, ...installAsOnMacos(box) };
}

describe.runIf(process.platform === "linux")("with `ps` in place of /proc", () => {
  test("a delegation completes", async () => {
    const { box } = await asOnMacos();
    const { state, operationId } = await box.pi().call("pions_delegate", { task: "t" });
    expect(state).toBe("completed");
    expect(box.record(operationId, "identified").placement.worker.bootId).toBe("a-boot-of-macos");
  });

  test("a cancel through a detached owner stops the worker and all that it started", async () => {
    const { box, command } = await asOnMacos();
    const pi = box.pi();
    const { id } = await startHeld(box, pi, { before: [bash(SLEEPERS)] });
    await pi.quit();
    expect(liveSleepers(box)).toHaveLength(4);
    await box.run([command, "cancel", id]);
    expect((await box.awaitRecord(id, "ended")).state).toBe("cancelled");
    expect(liveSleepers(box)).toEqual([]);
  });

  test("where `ps` is refused, a delegation says why it cannot run", async () => {
    const { box, ps } = await asOnMacos();
    chmodSync(ps, 0o644);
    const reply = await box.pi().call("pions_delegate", { task: "t" });
    expect(reply).toMatchObject({ error: "unavailable", text: expect.stringMatching(/run \S+ps \(EACCES\).*sandbox/) });
  });

  test("where `ps` is refused, the doctor says so", async () => {
    const { box, command, ps } = await asOnMacos();
    chmodSync(ps, 0o644);
    expect((await box.run([command, "doctor"])).stdout).toMatch(/problem +Host .*run \S+ps \(EACCES\).*sandbox/);
  });
});
