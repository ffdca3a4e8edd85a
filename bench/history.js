import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { call, gate } from "../e2e/support/model.js";
import { encodeRecord } from "../src/store/log-format.ts";
import { readOperation } from "../src/store/read.ts";
import { newTask, withContenders } from "./contenders.js";
import { prose, timeStart } from "./footprint.js";
import { compare, figure, peakMb, ROUNDS, race, target, timed } from "./measure.js";

/** Adds operations that repeat a real one under new ids and earlier times. */
function copyOperation(box, id, amount) {
  const { folder, records } = readOperation(box.store.folder(id));
  const files = readdirSync(folder.path)
    .filter((name) => /^(task|result|calls)/.test(name))
    .map((name) => [name, readFileSync(folder.file(name))]);
  for (let number = 1; number <= amount; number++) {
    const copy = box.store.folder(randomUUID());
    const copied = [];
    for (const { event, at } of records) {
      const renamed = event.type === "requested" ? { ...event, id: copy.id, thread: copy.id } : event;
      copied.push(encodeRecord(copied.at(-1), renamed, new Date(Date.parse(at) - number * 60_000).toISOString()));
    }
    mkdirSync(copy.path);
    for (const [name, bytes] of [...files, ["log.jsonl", copied.map(({ line }) => `${line}\n`).join("")]])
      writeFileSync(copy.file(name), bytes);
  }
}

async function timeTool(pi, name, args) {
  const { isError, all } = await pi.call(name, args);
  assert.ok(!isError, all);
  return pi.events.findLast(({ type }) => type === "tool_execution_end").durationMs;
}

export async function history() {
  await withContenders(["pions"], ({ pions: { box: empty } }) =>
    withContenders(["pions"], async ({ pions: { box } }) => {
      const pi = box.pi();
      box.write("untouched.txt", "");
      const task = box.model.script(newTask().task, call("write", { path: "changed.txt", content: "new" }));
      const { operationId } = await pi.call("pions_delegate", { task });
      await box.awaitRecord(operationId, "cleaned");
      const id = operationId.slice(0, 8);
      const cli =
        (...args) =>
        () =>
          timed(async () => assert.equal((await box.cli(...args)).code, 0));
      for (const [stored, more] of [
        [1000, 999],
        [10_000, 9000],
      ]) {
        copyOperation(box, operationId, more);
        figure(`${stored} operations: the first list, which builds the index`, await cli("list")(), "ms");
        const ms = await race({
          node: () => timed(() => box.run(["-e", ""])),
          show: cli("show", id),
          list: cli("list"),
          result: cli("result", id),
          "pions why, for a file that all changed": cli("why", "changed.txt"),
          "pions why, for a file that none changed": cli("why", "untouched.txt"),
          "pions cost": cli("cost", "--by", "day"),
        });
        for (const name of ["show", "list", "result"])
          target(`${stored} operations: pions ${name}, beyond Node's start`, ms[name] - ms.node, "ms", { most: 100 });
        for (const name of Object.keys(ms).filter((trial) => trial.startsWith("pions")))
          compare(`${stored} operations: ${name}`, ms[name], "ms", ["pions list", ms.list], { most: 2 });
        const all = await cli("verify", "--all")();
        target(`${stored} operations: pions verify --all`, all, "ms", { most: 5000 });
        const inPi = await race({
          "pions_operation with all": () => timeTool(pi, "pions_operation", { all: true }),
          "pions_result by prefix": () => timeTool(pi, "pions_result", { operationId: id }),
          "/pions list all": () => timed(() => pi.command("/pions list all")),
        });
        for (const [name, value] of Object.entries(inPi)) figure(`${stored} operations: ${name}`, value, "ms");
      }
      const starts = await race({ none: () => timeStart(empty), many: () => timeStart(box) }, ROUNDS);
      compare("10000 operations: Pi's start", starts.many, "ms", ["With none", starts.none]);
    }),
  );
}

export async function logs() {
  await withContenders(["pions"], async ({ pions: { box } }) => {
    const pi = box.pi();
    for (const amount of [30, 300, 3000]) {
      const held = gate();
      const operationId = await pi.background(box.model.script(newTask().task, held));
      await held.reached;
      // Each message is three records.
      await pi.prompt({ calls: Array(amount / 3).fill(["pions_send", { operationId, message: "Go on." }]) });
      await Promise.all([held.open(), box.awaitRecord(operationId, "cleaned")]);
      const cli = (name) => () => timed(() => box.cli(name, operationId));
      const ms = await race(
        { node: () => timed(() => box.run(["-e", ""])), show: cli("show"), verify: cli("verify") },
        3,
      );
      for (const name of ["show", "verify"])
        figure(`A log of ${amount} records: pions ${name}, beyond Node's start`, ms[name] - ms.node, "ms");
    }
  });
}

export async function transcripts() {
  await withContenders(["pions"], async ({ pions: { box } }) => {
    const pi = box.pi();
    const { operationId } = await pi.call("pions_delegate", { task: newTask().task });
    const entry = (text) => {
      const message = { role: "toolResult", toolName: "read", content: [{ type: "text", text }] };
      return `${JSON.stringify({ type: "message", id: randomUUID().slice(0, 8), timestamp: new Date().toISOString(), message })}\n`;
    };
    const before = peakMb(pi.child.pid);
    for (const [megabytes, more] of [
      [10, 10],
      [100, 90],
    ]) {
      for (let written = 0; written < more; written++) {
        appendFileSync(
          box.store.session(operationId),
          Array.from({ length: 250 }, () => entry(`Größe ${prose(3840)}`)).join(""),
        );
      }
      const search = (query) => () => timeTool(pi, "pions_transcript", { query });
      const ms = await race({ "no entry": search("nowhere to be found"), "every entry": search("größe") }, 3);
      for (const [name, value] of Object.entries(ms))
        target(`Searching ${megabytes} MB for what ${name} has`, value, "ms", { most: 1000 });
      figure(`Searching ${megabytes} MB: growth of the parent's peak`, peakMb(pi.child.pid) - before, "MB");
    }
  });
}
