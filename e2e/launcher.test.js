import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { signal } from "../src/process/identity.ts";
import { bash, CLI, isAlive, othersThan, sandbox, startHeld } from "./support/test.js";

test("a caller's workers share one launcher, which sees each out by itself and leaves with the last", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const [stays, killed, finishes] = [await startHeld(box, pi), await startHeld(box, pi), await startHeld(box, pi)];
  const { launcher } = stays.placement;
  expect([killed.placement.launcher, finishes.placement.launcher]).toEqual([launcher, launcher]);

  signal(killed.placement.worker, "SIGKILL");
  finishes.held.open();
  await Promise.all([killed, finishes].map(({ id }) => box.awaitRecord(id, "cleaned")));
  expect(box.record(killed.id, "ended")).toMatchObject({
    stop: { exitStatus: 137 },
    cause: { message: expect.stringContaining("Its last output") },
  });
  expect([stays, killed, finishes].map(({ placement }) => existsSync(placement.terminal.socket))).toEqual([
    true,
    false,
    false,
  ]);
  expect(await pi.command("/pions doctor")).toMatch(/^ok +Host/m);
  expect([isAlive(launcher), isAlive(stays.placement.worker)]).toEqual([true, true]);

  stays.held.open();
  await expect.poll(() => othersThan(box, pi.child.pid)).toEqual([]);
  expect((await pi.call("pions_delegate", { task: "t" })).text).toBe("answer: t");
});

test("a worker gets no descriptor of another's terminal, and keys reach only the one that is attached", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const first = await startHeld(box, pi, { after: ["heard"] });
  const listing = "for fd in $(ls /proc/$PPID/fd); do readlink /proc/$PPID/fd/$fd; done | grep ^/dev/pt | sort -u";
  const second = await startHeld(box, pi, { before: [bash(`${listing} > terminals`)] });
  if (process.platform === "linux") expect(box.read("terminals")).toMatch(/^\/dev\/pts\/\d+\n$/);

  const terminal = box.terminal([CLI, "attach", first.id]);
  await terminal.shows(`Pions ${first.id.slice(0, 8)}`);
  terminal.enter("For the first");
  await box.awaitRecord(first.id, "intervened");
  second.held.open();
  await box.awaitRecord(second.id, "cleaned");
  expect(box.records(second.id).map(({ type }) => type)).not.toContain("intervened");
});

test("after its launcher was killed, a caller's next worker gets a new one", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const { id, placement } = await startHeld(box, pi);
  signal(placement.launcher, "SIGKILL");
  expect((await box.awaitRecord(id, "ended")).state).toBe("failed");
  expect((await pi.call("pions_delegate", { task: "t" })).text).toBe("answer: t");
});

test("a launcher that was suspended is woken by the next call", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const { placement } = await startHeld(box, pi);
  signal(placement.launcher, "SIGSTOP");
  expect((await pi.call("pions_delegate", { task: "t" })).text).toBe("answer: t");
});
