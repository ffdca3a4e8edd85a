import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { gate } from "../e2e/support/model.js";
import { timeBarePi } from "./bare.js";
import { isParent, mapValues, newTask, PIONS_HOSTS, withContenders } from "./contenders.js";
import { cpuMs, figure, ROUNDS, race, target } from "./measure.js";

const WRITING_MS = 1500;
/** So that one contender's clean-up does not run into the next one's time. */
const QUIET_MS = 250;

const withParents = (names, use) =>
  withContenders(names, (entrants) => use(mapValues(entrants, (entrant) => ({ ...entrant, pi: entrant.box.pi() }))));

/** From the start of a tool to its end. */
async function timeCall({ pi }, toolCall, writingMs) {
  await sleep(QUIET_MS);
  const from = pi.events.length;
  const [result] = await pi.prompt({ calls: [toolCall], writingMs });
  const [start, end] = ["tool_execution_start", "tool_execution_end"].map((type) =>
    pi.events.slice(from).find((event) => event.type === type),
  );
  return { ms: end.atMs - start.atMs, result };
}

async function timeForeground(entrant, writingMs) {
  const { task, answer } = newTask();
  const { ms, result } = await timeCall(entrant, entrant.foreground(task), writingMs);
  assert.ok(result.all.includes(answer), result.all);
  return ms;
}

/** From the start of the first tool until a request of the parent holds every answer. */
async function timeAnswers({ pi, box }, calls, answers, writingMs) {
  await sleep(QUIET_MS);
  const from = pi.events.length;
  box.model.requests.length = 0;
  const told = box.model.request(
    (request) => isParent(request) && answers.every((answer) => request.users.some((text) => text.includes(answer))),
  );
  await pi.prompt({ calls, writingMs });
  const ms = (await told).atMs - pi.events.slice(from).find(({ type }) => type === "tool_execution_start").atMs;
  while ((await pi.send("get_state")).isStreaming) await sleep(20);
  return ms;
}

function timeBackground(entrant, amount, writingMs) {
  const jobs = Array.from({ length: amount }, newTask);
  return timeAnswers(
    entrant,
    jobs.map(({ task }) => entrant.background(task)),
    jobs.map(({ answer }) => answer),
    writingMs,
  );
}

export async function foreground() {
  await withParents([...PIONS_HOSTS, "pions, guards off", "example", "pi-subagents"], async (entrants) => {
    const ms = await race(mapValues(entrants, (entrant) => () => timeForeground(entrant, WRITING_MS)));
    for (const [name, value] of Object.entries(ms)) figure(name, value, "ms");
    for (const name of PIONS_HOSTS) {
      target(`${name}: times faster than the example`, ms.example / ms[name], "x", { least: 5 });
      target(`${name}: against pi-subagents in its own process`, ms[name] / ms["pi-subagents"], "x", { most: 1.5 });
    }
  });
}

export async function whole() {
  await withParents(PIONS_HOSTS, async (entrants) => {
    for (const [name, entrant] of Object.entries(entrants)) {
      const bare = () => sleep(QUIET_MS).then(() => timeBarePi(entrant, newTask().task));
      const ms = await race({ pions: () => timeForeground(entrant, 0), bare }, 2 * ROUNDS);
      figure(name, ms.pions, "ms");
      figure("a bare Pi TUI's boot, turn and exit in that host", ms.bare, "ms");
      target(`${name}: against bare Pi`, ms.pions / ms.bare, "x", { most: 1.15 });
    }
  });
}

export async function background() {
  const cases = [
    ["one task", 1, WRITING_MS, 10, ROUNDS],
    ["eight tasks", 8, WRITING_MS, 10, 3],
    ["eight tasks, arriving whole", 8, 0, 2, 3],
  ];
  for (const [label, amount, writingMs, least, rounds] of cases) {
    await withParents([...PIONS_HOSTS, "pi-subagents"], async (entrants) => {
      const ms = await race(
        mapValues(entrants, (entrant) => () => timeBackground(entrant, amount, writingMs)),
        rounds,
      );
      for (const [name, value] of Object.entries(ms)) figure(`${label}: ${name}`, value, "ms");
      for (const name of PIONS_HOSTS)
        target(`${label}: ${name}, times faster`, ms["pi-subagents"] / ms[name], "x", { least });
    });
  }
}

export async function threads() {
  await withParents(PIONS_HOSTS, async (entrants) => {
    for (const [name, entrant] of Object.entries(entrants)) {
      const { pi, box } = entrant;
      const { operationId } = await pi.call("pions_delegate", { task: newTask().task });
      const startHeld = async () => {
        const held = gate();
        const id = await pi.background(box.model.script(newTask().task, held));
        await held.reached;
        return id;
      };
      const ms = await race({
        task: () => timeBackground(entrant, 1, WRITING_MS),
        followUp() {
          const { task, answer } = newTask();
          return timeAnswers(entrant, [["pions_send", { operationId, message: task }]], [answer], WRITING_MS);
        },
        async death() {
          const id = await startHeld();
          const killedMs = Date.now();
          process.kill(box.record(id, "identified").placement.worker.pid, "SIGKILL");
          const { at } = await box.awaitRecord(id, "ended");
          await pi.call("pions_close", { operationId: id });
          return Date.parse(at) - killedMs;
        },
        async cancel() {
          const { ms, result } = await timeCall(entrant, ["pions_cancel", { operationId: await startHeld() }], 0);
          assert.equal(result.state, "cancelled");
          return ms;
        },
      });
      figure(`${name}: a new task, to the answer in the parent's request`, ms.task, "ms");
      figure(`${name}: a follow-up, to the same`, ms.followUp, "ms");
      target(`${name}: a confirmed cancel`, ms.cancel, "ms", { most: 150 });
      target(`${name}: from a worker's death to its record`, ms.death, "ms", { most: 1000 });

      await startHeld();
      const waiting = pi.call("pions_wait", { timeoutMs: 31_000 });
      // Once a process falls idle, V8 spends some seconds shrinking its heap.
      await sleep(20_000);
      const before = cpuMs(pi.child.pid);
      await sleep(10_000);
      figure(`${name}: the parent's CPU time in 10 s of waiting`, cpuMs(pi.child.pid) - before, "ms");
      await waiting;
    }
  });
}
