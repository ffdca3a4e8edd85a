import { expect, test } from "vitest";
import { listFolder } from "../src/base/files.ts";
import { HERDRS, Herdr } from "./support/herdr.js";
import { LONG, othersThan, sandbox, WITH_PROBE } from "./support/test.js";

const [AT_ONCE, IN_A_ROW] = LONG ? [100, 1000] : [4, 2];
/** The session itself grows with every call, and Pi keeps it in memory. */
const HEAP_MB_PER_CALL = 0.02;

const CASES = [
  { parents: 1, server: undefined },
  { parents: 3, server: HERDRS.at(-1) },
];

test.each(CASES.slice(0, LONG ? 2 : 1))(
  `$parents parents: ${AT_ONCE} tasks at once and ${IN_A_ROW} in a row are each answered once, and leave nothing`,
  async ({ parents, server }) => {
    const box = await sandbox({ config: { maxWorkers: LONG ? 8 : 2 }, models: { contextWindow: 1e8 } });
    const herdr = server && (await Herdr.start(box, server));
    const tasksRun = [];
    box.model.keepsRequests = false;
    box.model.on("request", ({ isWorker, last }) => isWorker && tasksRun.push(last));
    const pis = Array.from({ length: parents }, () =>
      box.pi({ ...WITH_PROBE, env: { ...herdr?.paneEnv, NODE_OPTIONS: "--expose-gc" } }),
    );
    const resources = async (pi) => JSON.parse(await pi.command("/resources"));
    await Promise.all(pis.map((pi) => pi.call("pions_delegate", { task: "warm up" })));
    await expect.poll(() => listFolder(box.store.unfinished)).toEqual([]);
    const before = await Promise.all(pis.map(resources));
    const standing = box
      .processes()
      .filter(({ name }) => name !== "MainThread" && name !== "node")
      .map(({ pid }) => pid);

    const work = async (pi, parent) => {
      const named = (kind, amount) =>
        Array.from({ length: Math.ceil(amount) }, (_, number) => `${kind} ${parent}-${number}`);
      const tasks = named("at once", AT_ONCE);
      await pi.prompt({ calls: tasks.map((task) => ["pions_background", { task }]) });
      const announced = async () =>
        (await pi.notices()).flatMap(({ content }) => content.match(/(?<=^> answer: ).*/gm)).sort();
      await expect.poll(announced, { timeout: 900_000, interval: 500 }).toEqual(tasks.toSorted());
      const inARow = named("in a row", IN_A_ROW / parents);
      for (const task of inARow) {
        expect((await pi.call("pions_delegate", { task })).text).toBe(`answer: ${task}`);
        pi.events.length = 0;
      }
      expect(await announced()).toEqual(tasks.toSorted());
      return [...tasks, ...inARow];
    };
    const asked = (await Promise.all(pis.map(work))).flat();
    expect(tasksRun.slice(parents).sort()).toEqual(asked.sort());

    const left = () => [
      othersThan(box, ...standing, herdr?.child.pid),
      listFolder(`${box.state}/sockets`),
      listFolder(box.store.unfinished),
    ];
    await expect.poll(left).toEqual([[], [], []]);
    if (herdr) await expect.poll(() => herdr.labels()).toEqual(["mine"]);
    for (const [index, after] of (await Promise.all(pis.map(resources))).entries()) {
      // One connection to the model may be open or not.
      expect(after.descriptors).toBeLessThanOrEqual(before[index].descriptors + 1);
      expect(after.heapMb - before[index].heapMb).toBeLessThan(5 + (HEAP_MB_PER_CALL * asked.length) / parents);
    }
    expect(await box.cliJson("verify", "--all")).toMatchObject({
      ok: true,
      verified: asked.length + parents,
    });
  },
);
