import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { listFolder } from "../src/base/files.ts";
import { listIds } from "../src/store/read.ts";
import { committed } from "./support/changes.js";
import { bash, longTest, othersThan, WITH_PROBE } from "./support/test.js";

const SEEDS = [1, 2, 3, 4];
const STEPS = 80;
const MAX_WORKERS = 2;

function randomFrom(seed) {
  let state = seed * 7919;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

/** The most workers that had their task at one time, by the logs. */
function mostAtOnce(logs) {
  const spans = logs.flatMap((records) => {
    const at = (type) => records.find((record) => record.type === type)?.at;
    return at("started") ? [{ from: at("started"), to: at("accepted") ?? at("stopping") ?? at("ended") }] : [];
  });
  return Math.max(...spans.map(({ from }) => spans.filter((span) => span.from <= from && from < span.to).length));
}

longTest.each(SEEDS)(
  "seed %i: random tasks, sends, cancels, reloads and restarts keep every invariant",
  async (seed) => {
    const random = randomFrom(seed);
    const box = await committed(undefined, { config: { maxWorkers: MAX_WORKERS }, models: { contextWindow: 1e8 } });
    let pi = box.pi(WITH_PROBE);
    const ids = [await pi.background("first")];
    const session = await pi.sessionFile();
    const restart = async (end) => {
      await end();
      pi = box.pi({ args: [...WITH_PROBE.args, "--session", session] });
    };
    const start = async (step) => {
      const slow = () => sleep(random(1500)).then(() => `answer ${step}`);
      const task = box.model.script(`task ${step}`, bash(`echo ${step} >> ${box.root}/ran`), slow);
      ids.push(await pi.background(task, { worktree: random(4) === 0 }));
    };
    const send = (step) => pi.call("pions_send", { operationId: ids[random(ids.length)], message: `message ${step}` });
    const actions = [
      start,
      start,
      start,
      send,
      send,
      () => pi.call("pions_cancel", { operationId: ids.at(-1 - random(Math.min(3, ids.length))) }),
      () => pi.command("/reload-now"),
      () => restart(() => pi.quit()),
      () => restart(() => pi.kill()),
    ];
    box.write("../ran", "");
    for (let step = 0; step < STEPS; step++) await actions[random(actions.length)](step);
    await pi.send("get_state");
    await expect.poll(() => listFolder(box.store.unfinished), { timeout: 120_000 }).toEqual([]);
    await pi.prompt("Anything else?");
    const told = (await pi.notices()).flatMap(({ details }) => details.told);
    await pi.quit();

    const logs = listIds(box.store.operations).map((id) => box.records(id));
    const ends = logs.map((records) => records.find(({ type }) => type === "ended"));
    const outcomes = new Set(ends.map(({ state, cause }) => cause?.reason ?? state));
    const ran = box.read("../ran").split("\n");
    expect(outcomes).toContain("completed");
    expect(
      [...outcomes].filter(
        (outcome) => !["completed", "cancelled", "environment_lost", "launch_failed"].includes(outcome),
      ),
    ).toEqual([]);
    expect(ran).toEqual([...new Set(ran)]);
    expect(told).toEqual([...new Set(told)]);
    expect(mostAtOnce(logs)).toBeLessThanOrEqual(MAX_WORKERS);
    expect(await box.cliJson("verify", "--all")).toMatchObject({ ok: true, verified: logs.length });
    await expect.poll(() => othersThan(box), { timeout: 20_000 }).toEqual([]);
  },
  600_000,
);
