import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { installAsOnMacos } from "../e2e/support/macos.js";
import { bash } from "../e2e/support/model.js";
import { installCopy } from "../e2e/support/package-copy.js";
import { Sandbox } from "../e2e/support/sandbox.js";
import { mapValues, newTask } from "./contenders.js";
import { figure, median, race, target } from "./measure.js";

const CALLS = { streamed: 1500, whole: 0 };
/** Long enough for the clean-up after a call, whose syncs and probes count too. */
const QUIET_MS = 600;

const MACHINES = {
  plain: { install: installCopy, syncMs: 0, psMs: 0 },
  quick: { install: installAsOnMacos, syncMs: 0, psMs: 0 },
  slow: { install: installAsOnMacos, syncMs: 20, psMs: 15 },
};

/** The delays go into the bundles, because launchers and detached owners inherit no `NODE_OPTIONS`. */
function startPi(box, { install, ...delays }) {
  const { folder, editBundle } = install(box);
  const notes = join(box.root, "notes.jsonl");
  const slowCalls = JSON.stringify(join(import.meta.dirname, "slow-calls.cjs"));
  const prelude = `"use strict";require(${slowCalls})(${JSON.stringify({ notes, ...delays })});`;
  for (const name of readdirSync(join(folder, "dist/bundles")).filter((name) => name.endsWith(".cjs")))
    editBundle(name, (code) => code.replace(/^(#!.*\n)?/, (shebang) => shebang + prelude));
  return { box, notes, pi: box.pi() };
}

/** One delegation whose worker runs one command. Its time is from the start of the tool to its end. */
async function delegate({ box, notes, pi }, writingMs) {
  const { task, answer } = newTask();
  box.model.script(task, bash("true"), answer);
  await pi.send("get_state");
  writeFileSync(notes, "");
  const from = pi.events.length;
  const result = await pi.call("pions_delegate", { task }, { writingMs });
  assert.ok(result.all.includes(answer), result.all);
  await sleep(QUIET_MS);
  const atMs = (type) => pi.events.slice(from).find((event) => event.type === type).atMs;
  const noted = readFileSync(notes, "utf8").split("\n").filter(Boolean).map(JSON.parse);
  const ofType = (wanted) => noted.filter(({ type }) => type === wanted);
  return {
    ms: atMs("tool_execution_end") - atMs("tool_execution_start"),
    syncs: ofType("sync").length,
    probes: ofType("probe").length,
    callerProbes: ofType("probe").filter(({ isCaller }) => isCaller).length,
    blockedMs: Math.max(0, ...ofType("hold").map(({ blockedMs }) => blockedMs)),
    heldMs: Math.max(0, ...ofType("hold").map(({ ms }) => ms)),
  };
}

async function compare(label, machines, writingMs) {
  const calls = mapValues(machines, () => []);
  const ms = await race(
    mapValues(machines, (machine, name) => async () => {
      calls[name].push(await delegate(machine, writingMs));
      return calls[name].at(-1).ms;
    }),
  );
  const measured = (name, field) => calls[name].slice(1).map((call) => call[field]);
  figure(`${label}: with /proc and no delays`, ms.plain, "ms");
  figure(`${label}: with ps and no delays`, ms.quick, "ms");
  figure(`${label}: with 20 ms for each sync and 15 ms for each ps`, ms.slow, "ms");
  target(`${label}: added by the delays`, ms.slow - ms.quick, "ms", { most: 200 });
  target(`${label}: added by the delays and ps together`, ms.slow - ms.plain, "ms", { most: 200 });
  figure(`${label}: syncs`, median(measured("slow", "syncs")), "");
  figure(`${label}: probes`, median(measured("slow", "probes")), "");
  figure(`${label}: probes by the caller`, median(measured("slow", "callerProbes")), "");
  target(`${label}: longest hold of the caller's event loop`, median(measured("slow", "heldMs")), "ms", { most: 50 });
  figure(
    `${label}: most delay in one hold, in any call`,
    Math.max(...calls.slow.map(({ blockedMs }) => blockedMs)),
    "ms",
  );
  for (const [name, machine] of [
    ["slow", "with the delays"],
    ["plain", "with /proc and no delays"],
  ]) {
    figure(`${label}: longest hold in any call, ${machine}`, Math.max(...measured(name, "heldMs")), "ms");
    figure(`${label}: longest hold in the first call, ${machine}`, calls[name][0].heldMs, "ms");
  }
}

/** A stand-in for a Mac, where a sync is a full flush and there is no /proc. Linux only. */
export async function slowDisk() {
  for (const [label, writingMs] of Object.entries(CALLS)) {
    const machines = {};
    try {
      for (const [name, machine] of Object.entries(MACHINES)) machines[name] = startPi(await Sandbox.create(), machine);
      await compare(label, machines, writingMs);
    } finally {
      await Promise.all(Object.values(machines).map(({ box }) => box.dispose()));
    }
  }
}
