import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { findDescendants, HELPER_MARK, MARKER } from "../../src/process/descendants.ts";
import { identityOf, probe, signal } from "../../src/process/identity.ts";
import { stopDescendants, stopProcess, untilGone } from "../../src/process/stop.ts";
import { processTable, psTable } from "../../src/process/table.ts";

/** Runs a script until it prints, and gives what it printed. */
async function shell(script, env) {
  const child = spawn("/bin/sh", ["-c", script], { env: { PATH: process.env.PATH, ...env }, detached: true });
  const identity = identityOf(child.pid);
  onTestFinished(() => {
    for (const { pid, groupId } of processTable.entries()) if (groupId === child.pid) process.kill(pid, "SIGKILL");
  });
  return { identity, printed: String(await once(child.stdout, "data")).trim() };
}

test("invariant 13: a pid that now names another process is gone, and is never signalled", async () => {
  const { identity } = await shell("echo; exec sleep 60");
  for (const stale of [
    { ...identity, startTime: "1" },
    { ...identity, bootId: "earlier" },
  ]) {
    expect([probe(stale), await stopProcess(stale, "SIGTERM")]).toEqual(["gone", undefined]);
    signal(stale, "SIGKILL");
  }
  const elsewhere = { ...identity, pidNamespace: "another" };
  signal(elsewhere, "SIGKILL");
  expect([probe(elsewhere), await stopProcess(identity, "SIGTERM")]).toEqual(["unsure", "SIGTERM"]);
});

test("a suspended process is woken to be terminated, and one that ignores that is killed", async () => {
  const [suspended, stubborn] = await Promise.all([
    shell("trap 'exit' TERM; echo; while :; do sleep 0.05; done"),
    shell("trap '' TERM; echo; exec sleep 60"),
  ]);
  signal(suspended.identity, "SIGSTOP");
  expect(await Promise.all([suspended, stubborn].map(({ identity }) => stopProcess(identity, "SIGTERM")))).toEqual([
    "SIGTERM",
    "SIGKILL",
  ]);
  expect(probe(stubborn.identity)).toBe("gone");
});

test("a zombie has stopped", async () => {
  const { printed } = await shell("sleep 60 & echo $!; exec sleep 60");
  const child = identityOf(Number(printed));
  signal(child, "SIGKILL");
  await expect.poll(() => processTable.entry(child.pid).state).toBe("Z");
  expect(probe(child)).toBe("gone");
});

test("a wait that goes by a pid alone still ends by telling a zombie from a live process", async () => {
  const trust = vi.spyOn(processTable, "trustsPidMs", "get").mockReturnValue(Number.POSITIVE_INFINITY);
  onTestFinished(() => trust.mockRestore());
  const { identity, printed } = await shell("sleep 60 & echo $!; exec sleep 60");
  const child = identityOf(Number(printed));
  signal(child, "SIGKILL");
  await expect.poll(() => processTable.entry(child.pid).state).toBe("Z");
  expect(await untilGone([child], 0)).toBe(true);
  expect(await untilGone([identity], 0)).toBe(false);
});

test("descendants are found by mark and by ancestry, and Pions' own helpers are none", async () => {
  const mark = randomUUID();
  const script = `(sleep 60 & echo $!); env -i /bin/sleep 60 & echo $!; ${MARKER}=${HELPER_MARK} sleep 60 & echo $!`;
  const { identity, printed } = await shell(
    `{ ${script}; } > /tmp/${mark}; sleep 0.2; cat /tmp/${mark}; rm /tmp/${mark}; exec sleep 60`,
    { [MARKER]: mark },
  );
  const [orphan, unmarked, helper] = printed.split("\n").map(Number);
  await expect
    .poll(async () => (await findDescendants(mark, [])).map(({ pid }) => pid).sort())
    .toEqual([identity.pid, orphan, unmarked].sort());
  expect(await stopDescendants(mark, [])).toMatchObject({ stopped: [{}, {}, {}], survivors: [], spared: [] });
  expect(probe(identityOf(helper))).toBe("alive");
});

test("the `ps` table, which macOS uses, agrees with this system's on a process", async () => {
  const { identity } = await shell("echo; exec sleep 60");
  await expect
    .poll(() => psTable.entry(identity.pid))
    .toMatchObject({ pid: identity.pid, parentPid: process.pid, groupId: identity.pid, state: "S", name: "sleep" });
  expect(psTable.entries()).toContainEqual(psTable.entry(identity.pid));
  expect(psTable.entry(spawnSync("true").pid)).toBeUndefined();
});
