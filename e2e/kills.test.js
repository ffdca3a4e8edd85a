import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { listFolder } from "../src/base/files.ts";
import { signal } from "../src/process/identity.ts";
import { until } from "../src/process/stop.ts";
import { ownershipOf } from "../src/store/claims.ts";
import { readPlacement } from "../src/store/launch-files.ts";
import { readIfRequested } from "../src/store/read.ts";
import { SEED } from "../test/support/operations.js";
import { HERDRS, Herdr } from "./support/herdr.js";
import { bash, gate, LONG, othersThan, sandbox } from "./support/test.js";

const VICTIMS = ["parent", "owner", "worker", "launcher", "herdr"];
const STAGES = ["draft", "requested", "started", "working", "answering", "accepted"];

/** The long form goes through every victim at every stage; the short one takes each victim and each stage. */
const RUNS = fc
  .sample(fc.record({ inHerdr: fc.boolean(), delayMs: fc.nat(25) }), { seed: SEED, numRuns: LONG ? 200 : 6 })
  .map((run, index) => {
    const victim = VICTIMS[index % VICTIMS.length];
    const stage = STAGES[(LONG ? Math.floor(index / VICTIMS.length) : index) % STAGES.length];
    return { ...run, victim, stage, inHerdr: run.inHerdr || victim === "herdr", server: HERDRS[index % HERDRS.length] };
  });

test.each(RUNS)(
  "SIGKILL of the $victim at $stage (+$delayMs ms, Herdr: $inHerdr) loses no result, reruns nothing, leaves nothing",
  async (run) => {
    const { victim, stage } = run;
    const box = await sandbox();
    const herdr = run.inHerdr && (await Herdr.start(box, run.server));
    const pi = box.pi({ env: herdr ? herdr.paneEnv : {} });
    const [writing, held] = [gate(), gate("the answer")];
    const task = box.model.script("t", bash("echo ran >> runs"), held);
    if (stage !== "draft") writing.open();
    if (stage !== "working" && stage !== "answering") held.open();
    const replying = Promise.allSettled([pi.call("pions_background", { task }, { writingMs: writing })]);

    await until(() => listFolder(box.store.unfinished).length > 0, 30_000);
    let folder = box.store.folder(listFolder(box.store.operations)[0]);
    const has = (type) => readIfRequested(folder)?.records.some(({ event }) => event.type === type);
    if (victim === "owner" && stage !== "draft") await replying.then(() => pi.quit());
    if (victim === "worker" || victim === "launcher") await until(() => readPlacement(folder), 30_000);
    if (stage === "working" || stage === "answering") await held.reached;
    else if (stage !== "draft") expect(await until(() => has(stage), 30_000)).toBe(true);
    if (stage === "answering") held.open();
    await sleep(run.delayMs);

    const wasAccepted = has("accepted");
    if (victim === "herdr") await herdr.kill();
    else if (victim === "parent") await pi.kill();
    else {
      const identity = victim === "owner" ? ownershipOf(folder).claim?.owner : readPlacement(folder)[victim];
      if (identity) signal(identity, "SIGKILL");
    }
    writing.open();
    held.open();
    await replying;
    await pi.quit();

    // Any command is enough to find an owner for what has none.
    await expect
      .poll(async () => [(await box.cli("list")).code, listFolder(box.store.unfinished)], {
        timeout: 40_000,
        interval: 200,
      })
      .toEqual([0, []]);
    // A draft whose worker died is replaced by one with another id.
    const [id = folder.id, ...others] = listFolder(box.store.operations);
    expect([others, stage === "draft" || id === folder.id]).toEqual([[], true]);
    folder = box.store.folder(id);
    const operation = readIfRequested(folder)?.operation;
    if (wasAccepted || (operation?.started && (victim === "parent" || victim === "owner")))
      expect(operation.state).toBe("completed");
    if (operation)
      expect([operation.end.state, (await box.cli("verify", folder.id)).code]).toEqual([operation.state, 0]);
    if (operation?.acceptance)
      expect([(await box.cli("result", folder.id)).stdout, box.read("runs")]).toEqual(["the answer", "ran\n"]);
    expect(box.model.workerRequests.filter(({ last }) => last === task).length).toBeLessThanOrEqual(
      operation?.worker ? 1 : 0,
    );

    if (operation) await box.cli("close", folder.id);
    const herdrsOwn =
      herdr && victim !== "herdr"
        ? [herdr.child.pid, (await herdr.call("pane.process_info", herdr.own)).process_info.shell_pid]
        : [];
    await expect.poll(() => othersThan(box, ...herdrsOwn)).toEqual([]);
  },
);
