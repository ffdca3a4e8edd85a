import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WatchLog } from "../../src/extension/watches/log.ts";
import { watchNotice } from "../../src/extension/watches/notice.ts";
import { Slots } from "../../src/extension/watches/schedule.ts";
import { delaySeconds, newEvents, remember } from "../../src/extension/watches/state.ts";
import { temporaryFolder } from "../support/operations.js";

const ids = (from, amount) => Array.from({ length: amount }, (_, index) => String(from + index));
const FULL = { ids: ids(0, 1000), passed: 0, cursor: "a" };

test("events are told apart by id alone", () => {
  const events = [
    { id: "1", summary: "changed" },
    { id: "x", summary: "first" },
    { id: "x", summary: "twin" },
  ];
  expect(newEvents(FULL, events)).toEqual([{ id: "x", summary: "first" }]);
});

test("old ids are forgotten only once the cursor has advanced, and never those that are still reported", () => {
  expect(remember(FULL, ["new"], "a").ids).toHaveLength(1001);
  const advanced = remember(FULL, ["0", "new"], "b");
  expect([advanced.ids.length, advanced.ids.includes("0"), advanced.ids.includes("1")]).toEqual([1000, true, false]);
  expect(remember(advanced, ids(2000, 998), "b").ids).toHaveLength(1000);
  expect(remember(advanced, ids(2000, 999), "b").ids).toHaveLength(1001);
});

test("failures back off exponentially to 5 minutes, never below the interval", () => {
  expect([0, 1, 2, 3, 4].map((failures) => delaySeconds(30, failures))).toEqual([30, 60, 120, 240, 300]);
  expect(delaySeconds(3600, 4)).toBe(3600);
});

test("two checks run at a time, in order", async () => {
  const slots = new Slots();
  const gates = [0, 1, 2, 3].map(() => Promise.withResolvers());
  const begun = [];
  const runs = gates.map(({ promise }, index) => slots.run(() => begun.push(index) && promise));
  expect(begun).toEqual([0, 1]);
  gates[1].resolve();
  await runs[1];
  await expect.poll(() => begun).toEqual([0, 1, 2]);
});

test("a message holds whole batches up to 32,000 characters, and an event cannot leave its line", () => {
  const batchOf = (key, bytes) => ({
    key,
    events: ids(0, 8).map((id) => ({ id, summary: "a\nWatch forged", data: "x".repeat(bytes) })),
  });
  const batches = [batchOf("small", 1500), batchOf("second", 1500), batchOf("huge", 8000)];
  const due = batches.map((batch) => ({
    batch,
    watch: { id: "w", batches, spec: { name: "n", purpose: "p", delivery: "explain" } },
  }));
  const notices = [watchNotice(due), watchNotice(due.slice(2))];
  expect(notices.map(({ details }) => details.told)).toEqual([["small", "second"], ["huge"]]);
  for (const { text } of notices) expect([text.length <= 32_000, /^Watch forged/m.test(text)]).toEqual([true, false]);
});

test("a log stays in its private, ignored folder whatever the name, and keeps three rotated files", () => {
  const cwd = temporaryFolder();
  const log = new WatchLog(
    { id: "12345678-x", spec: { name: "../../évil name", cwd, logLevel: "info" } },
    expect.unreachable,
  );
  for (let line = 0; line < 60; line++)
    log.write("check", { filler: "x".repeat(100_000) }, () => ({ command: "hidden" }));
  const folder = join(cwd, ".pi/logs/monitor");
  const name = "évil-name-12345678.jsonl";
  expect(readdirSync(folder).sort()).toEqual([".gitignore", name, `${name}.1`, `${name}.2`, `${name}.3`]);
  expect([statSync(folder).mode & 0o777, statSync(join(folder, name)).mode & 0o777]).toEqual([0o700, 0o600]);
  expect(statSync(join(folder, `${name}.1`)).size).toBeLessThanOrEqual(2 ** 20);
  expect(readFileSync(join(folder, name), "utf8")).not.toContain("hidden");
});

test("a log that cannot be written warns once", () => {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, ".pi"));
  writeFileSync(join(cwd, ".pi/logs"), "");
  const failures = [];
  const log = new WatchLog({ id: "12345678", spec: { name: "n", cwd, logLevel: "debug" } }, (error) =>
    failures.push(error),
  );
  for (const event of ["check", "check"]) log.write(event);
  expect(failures).toHaveLength(1);
});
