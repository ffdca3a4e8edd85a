import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withContenders } from "./contenders.js";
import { compare, cpuMs, figure, race, residentMb, target } from "./measure.js";

const IDLE_MS = 30_000;

export async function watches() {
  await withContenders(["pions"], async ({ pions: { box } }) => {
    const pi = box.pi();
    await pi.prompt("ok");
    const start = (spec) =>
      pi.command(`/pions watch start ${JSON.stringify({ name: "w", purpose: "p", intervalSeconds: 1, ...spec })}`);

    let events = 0;
    const { latency } = await race({
      async latency() {
        const id = `event-${++events}`;
        const script = `sleep 0.2; echo '{"state":"ok","events":[{"id":"${id}","summary":"s"}]}'; exec date +%s%3N > ended`;
        await start({ mode: "once", command: "sh", args: ["-c", script] });
        const { atMs } = await box.model.request(({ last }) => last.includes(id));
        await sleep(200);
        return performance.timeOrigin + atMs - Number(readFileSync(`${box.repo}/ended`, "utf8"));
      },
    });
    target("From the end of a check to its event in the model's request", latency, "ms", { most: 50 });

    for (let number = 0; number < 16; number++)
      await start({ mode: "continuous", command: "echo", args: ['{"state":"ok","events":[]}'] });
    await sleep(IDLE_MS);
    const file = await pi.sessionFile();
    const pids = () =>
      box
        .processes()
        .filter(({ name }) => name !== "echo")
        .map(({ pid }) => pid);
    const sample = () => ({
      cpu: pids().reduce((sum, pid) => sum + cpuMs(pid), 0),
      mb: residentMb(pids()),
      bytes: statSync(file).size,
      requests: box.model.requests.length,
    });
    const before = sample();
    await sleep(IDLE_MS);
    const after = sample();
    assert.equal(pi.statusLine, "watches 16 running");
    const share = (100 * (after.cpu - before.cpu)) / IDLE_MS;
    const floor = JSON.parse((await box.run([join(import.meta.dirname, "spawn-floor.js")])).stdout);
    compare("16 idle watches at 1 s: share of a core beyond their commands", share, "%", [
      "A Node process that only starts them",
      floor,
    ]);
    target("16 idle watches: model requests in 30 s", after.requests - before.requests, "", { most: 0 });
    target("16 idle watches: growth of the session file in 30 s", after.bytes - before.bytes, "bytes", { most: 0 });
    figure("16 idle watches: growth of memory in 30 s", after.mb - before.mb, "MB");
  });
}
