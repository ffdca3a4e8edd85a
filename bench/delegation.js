import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { call, gate } from "../e2e/support/model.js";
import { timeBarePi } from "./bare.js";
import {
  addAgent,
  answerTo,
  EXTENSIONS,
  inHost,
  isParent,
  mapValues,
  newTask,
  PIONS_HOSTS,
  withContenders,
} from "./contenders.js";
import { compare, cpuMs, FEW_ROUNDS, figure, ROUNDS, race, raceWarm, target } from "./measure.js";

const PEER = "pi-subagents";
const RIVALS = [...PIONS_HOSTS, PEER];
/** So that one contender's clean-up does not run into the next one's time. */
const QUIET_MS = 250;
/** The peer's children run in its own process, and get faster with use. A worker of Pions is new each time. */
const PEER_WARM_UP_CALLS = 15;

/** How the parent's model delivers a call. */
export const STREAMED = { silentMs: 0, writingMs: 1500 };
const WHOLE = { silentMs: 1000, writingMs: 0 };
export const AT_ONCE = { silentMs: 0, writingMs: 0 };

/** Has the parent make these calls, and gives their results and the events of that run. */
export async function makeCalls(pi, calls, { silentMs, writingMs }) {
  await sleep(QUIET_MS);
  const from = pi.events.length;
  const results = await pi.prompt(() => sleep(silentMs, { calls, writingMs }));
  const eventsOf = (type) => pi.events.slice(from).filter((event) => event.type === type);
  return { results, starts: eventsOf("tool_execution_start"), ends: eventsOf("tool_execution_end") };
}

/** From the start of a tool to its end. */
export async function timeCall(pi, toolCall, delivery) {
  const { results, starts, ends } = await makeCalls(pi, [toolCall], delivery);
  return { ms: ends[0].atMs - starts[0].atMs, result: results[0] };
}

async function timeForeground({ pi, foreground }, delivery, profile) {
  const { task, answer } = newTask();
  const { ms, result } = await timeCall(pi, foreground(task, profile), delivery);
  assert.ok(result.all.includes(answer), result.all);
  return ms;
}

/** From the start of the first tool until a request of the parent holds every answer. */
async function timeAnswers({ pi, box }, calls, answers, delivery) {
  box.model.requests.length = 0;
  const told = box.model.request(
    (request) => isParent(request) && answers.every((answer) => request.users.some((text) => text.includes(answer))),
  );
  const { starts } = await makeCalls(pi, calls, delivery);
  const ms = (await told).atMs - starts[0].atMs;
  while ((await pi.send("get_state")).isStreaming) await sleep(20);
  return ms;
}

function timeBackground(entrant, amount, delivery) {
  const jobs = Array.from({ length: amount }, newTask);
  return timeAnswers(
    entrant,
    jobs.map(({ task }) => entrant.background(task)),
    jobs.map(({ answer }) => answer),
    delivery,
  );
}

/** Gives `use` a running parent for each contender, which has delegated before. */
function withParents(names, use, args = []) {
  return withContenders(names, async (sandboxes) => {
    const entrants = {};
    for (const [name, entrant] of Object.entries(sandboxes)) {
      for (const profile of ["one", "other"]) addAgent(entrant.box, profile);
      const pi = entrant.box.pi({ args });
      const amount = name === PEER ? PEER_WARM_UP_CALLS : 2;
      for (let made = 0; made < amount; made++) await pi.call(...entrant.foreground(newTask().task));
      entrants[name] = { ...entrant, pi };
    }
    return use(entrants);
  });
}

async function raceRivals(label, entrants, trial, goal, rounds = ROUNDS) {
  const ms = await raceWarm(
    mapValues(entrants, (entrant) => () => trial(entrant)),
    rounds,
  );
  for (const name of PIONS_HOSTS) compare(inHost(label, name), ms[name], "ms", [PEER, ms[PEER]], goal);
}

export async function foreground() {
  await withParents(RIVALS, async (entrants) => {
    const whole = (entrant) => timeForeground(entrant, WHOLE);
    await raceRivals("Whole, after 1 s of silence", entrants, whole, { most: 2 });
    await raceRivals("Whole, at once", entrants, (entrant) => timeForeground(entrant, AT_ONCE), {}, FEW_ROUNDS);
    const withOtherProfile = (entrant) => {
      entrant.profile = entrant.profile === "one" ? "other" : "one";
      return timeForeground(entrant, WHOLE, entrant.profile);
    };
    await raceRivals(
      "Whole, after 1 s, with another profile than the last",
      entrants,
      withOtherProfile,
      {},
      FEW_ROUNDS,
    );
    await raceRivals("Streamed for 1.5 s", entrants, (entrant) => timeForeground(entrant, STREAMED), { most: 1.5 });

    const first = async (entrant) => {
      const pi = entrant.box.pi();
      await pi.send("get_state");
      const ms = await timeForeground({ ...entrant, pi }, AT_ONCE);
      await pi.quit();
      return ms;
    };
    await raceRivals("Whole, as a new Pi's first call", entrants, first, {}, FEW_ROUNDS);
    const bare = () => timeBarePi({ ...entrants.pions, extensions: EXTENSIONS }, newTask().task);
    figure("A bare Pi TUI's boot, turn and exit", (await race({ bare }, FEW_ROUNDS)).bare, "ms");
  });
}

/** A script cannot call the peer's tool, so the peer gets the same steps as one call after another. */
function chainOf(calls, isPeer) {
  if (isPeer) return calls.map((step) => call(...step));
  const lines = calls.map(([tool, input]) => `answers.push(await tools.${tool}(${JSON.stringify(input)}));`);
  const code = ["const answers = [];", ...lines, "return answers;"].join("\n");
  return [{ ...call("codemode", { code }), writingMs: STREAMED.writingMs }];
}

/** What each step of a chain takes beyond its model's time. */
async function timeSteps({ pi, box, foreground, subagentConfig }, stepMs) {
  const jobs = Array.from({ length: ROUNDS + 1 }, newTask);
  const calls = jobs.map(({ task }) => foreground(task));
  box.model.fallback = (request) => (isParent(request) ? "ok" : sleep(stepMs, answerTo(request)));
  await sleep(QUIET_MS);
  const from = pi.events.length;
  const said = (await pi.prompt(...chainOf(calls, subagentConfig !== undefined))).map(({ all }) => all).join();
  for (const { answer } of jobs) assert.ok(said.includes(answer), said);
  const timesOf = (wanted) =>
    pi.events
      .slice(from)
      .flatMap(({ type, toolName, atMs }) => (type === wanted && toolName !== "codemode" ? atMs : []));
  const starts = timesOf("tool_execution_start");
  return timesOf("tool_execution_end").map((atMs, index) => atMs - starts[index] - stepMs);
}

export async function chains() {
  const measure = async (entrants) => {
    await raceRivals("A step whose model takes 1 s", entrants, (entrant) => timeSteps(entrant, 1000), { most: 2 }, 1);
    await raceRivals("A step whose model answers at once", entrants, (entrant) => timeSteps(entrant, 0), {}, 1);
  };
  await withParents(RIVALS, measure, ["--tools", "+codemode"]);
}

export async function background() {
  await withParents(RIVALS, async (entrants) => {
    for (const entrant of Object.values(entrants)) await timeBackground(entrant, 1, AT_ONCE);
    const cases = [
      ["One task, whole, after 1 s of silence", 1, WHOLE, { least: 15 }, ROUNDS],
      ["One task, whole, at once", 1, AT_ONCE, {}, FEW_ROUNDS],
      ["One task, streamed for 1.5 s", 1, STREAMED, { least: 15 }, ROUNDS],
      ["Eight in one message, whole, after 1 s", 8, WHOLE, {}, 1],
    ];
    for (const [label, amount, delivery, goal, rounds] of cases)
      await raceRivals(label, entrants, (entrant) => timeBackground(entrant, amount, delivery), goal, rounds);
  });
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
        task: () => timeBackground(entrant, 1, STREAMED),
        followUp() {
          const { task, answer } = newTask();
          return timeAnswers(entrant, [["pions_send", { operationId, message: task }]], [answer], STREAMED);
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
          const { ms, result } = await timeCall(pi, ["pions_cancel", { operationId: await startHeld() }], AT_ONCE);
          assert.equal(result.state, "cancelled");
          return ms;
        },
      });
      compare(inHost("A streamed follow-up", name), ms.followUp, "ms", ["A new task", ms.task]);
      target(inHost("A confirmed cancel", name), ms.cancel, "ms", { most: 150 });
      target(inHost("From a worker's death to its record", name), ms.death, "ms", { most: 1000 });

      await startHeld();
      const waiting = pi.call("pions_wait", { timeoutMs: 31_000 });
      // Once a process falls idle, V8 spends some seconds shrinking its heap.
      await sleep(20_000);
      const before = cpuMs(pi.child.pid);
      await sleep(10_000);
      figure(inHost("The parent's CPU time in 10 s of waiting", name), cpuMs(pi.child.pid) - before, "ms");
      await waiting;
    }
  });
}
