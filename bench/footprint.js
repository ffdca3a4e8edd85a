import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { findOnPath } from "../src/process/programs.ts";
import { until } from "../src/process/stop.ts";
import { startBarePi } from "./bare.js";
import { EXTENSIONS, inHost, isParent, mapValues, newTask, PIONS_HOSTS, withContenders } from "./contenders.js";
import {
  compare,
  FEW_ROUNDS,
  figure,
  peakMb,
  proportionalMb,
  ROUNDS,
  race,
  raceWarm,
  residentMb,
  target,
  timed,
} from "./measure.js";

const WORKERS = 8;
const SETTLE_MS = 2000;
const PARENTS = ["bare", "pions", "pi-subagents"];

/** Until a Pi answers its first command. */
export async function timeStart(box) {
  let pi;
  const ms = await timed(() => {
    pi = box.pi();
    return pi.send("get_state");
  });
  await pi.quit();
  return ms;
}

async function idleMb(box) {
  const pi = box.pi();
  await pi.send("get_state");
  await sleep(SETTLE_MS);
  const mb = residentMb([pi.child.pid]);
  await pi.quit();
  return mb;
}

function added(what, unit, values, least) {
  figure(`${what}, without either`, values.bare, unit);
  const theirs = ["pi-subagents", values["pi-subagents"] - values.bare];
  compare(`${what}: what Pions adds`, values.pions - values.bare, unit, theirs, { least });
}

export async function start() {
  await withContenders(PARENTS, async (entrants) => {
    const trials = (measure) => mapValues(entrants, (entrant) => () => measure(entrant.box));
    added("Pi's start", "ms", await race(trials(timeStart), 2 * ROUNDS), 14);
    added("An idle Pi's memory", "MB", await raceWarm(trials(idleMb), FEW_ROUNDS), 23);
  });
}

export async function bytes() {
  const onDemand = "pi-subagents, tools on demand";
  await withContenders([...PARENTS, onDemand], async (entrants) => {
    const requestBytes = async (name) => {
      const { box } = entrants[name];
      const pi = box.pi();
      await pi.prompt("ok");
      await pi.quit();
      return box.model.requests.at(-1).bytes;
    };
    const bare = await requestBytes("bare");
    const addedBy = async (name) => (await requestBytes(name)) - bare;
    const ours = await addedBy("pions");
    target("Every tool, the watch skill and the bundled profiles", ours, "bytes", { most: 4600 });
    compare("The same", ours, "bytes", ["pi-subagents", await addedBy("pi-subagents")]);
    compare("The same", ours, "bytes", ["pi-subagents, before its model loads its tools", await addedBy(onDemand)]);
  });
}

/** The memory of all processes of eight workers whose requests are kept waiting, for each worker. */
function workerMb(name) {
  return withContenders([name], async ({ [name]: entrant }) => {
    const { box, background } = entrant;
    let waiting = 0;
    box.model.fallback = (request) => {
      if (isParent(request)) return "ok";
      waiting++;
      return Promise.withResolvers().promise;
    };
    const pi = background && box.pi();
    await pi?.send("get_state");
    const livePids = () => box.processes().map(({ pid }) => pid);
    const before = livePids();
    const tasks = Array.from({ length: WORKERS }, () => newTask().task);
    if (pi) await pi.prompt({ calls: tasks.map(background) });
    else for (const task of tasks) await startBarePi({ ...entrant, extensions: EXTENSIONS }, [task]);
    assert.ok(await until(() => waiting === WORKERS, 120_000, 50), `Only ${waiting} workers of ${name} are running.`);
    await sleep(SETTLE_MS);
    const measure = async () => {
      const pids = livePids().filter((pid) => !before.includes(pid));
      return { proportional: proportionalMb(pids) / WORKERS, resident: residentMb(pids) / WORKERS };
    };
    // A tmux window's `sleep` may end while it is measured.
    return measure().catch(measure).catch(measure);
  });
}

export async function workers() {
  const peer = await workerMb("pi-subagents");
  for (const name of [...PIONS_HOSTS, ...(findOnPath("tmux") ? ["pions in tmux"] : [])]) {
    const ours = await workerMb(name);
    const bare = await workerMb(name.replace("pions", "bare"));
    for (const kind of ["proportional", "resident"]) {
      const label = inHost(`Each of eight, ${kind}`, name);
      compare(label, ours[kind], "MB", ["A bare Pi", bare[kind]], { most: 1.15 });
      if (name === "pions") compare(label, ours[kind], "MB", ["pi-subagents", peer[kind]]);
    }
  }
}

/** Paragraphs of words, as a long report would be. */
export const prose = (bytes) =>
  randomBytes(bytes)
    .toString("base64url")
    .slice(0, bytes)
    .replace(/(.{7})./g, "$1 ")
    .replace(/(.{398}).{2}/g, "$1\n\n");

export async function large() {
  await withContenders(
    ["pions", "pi-subagents"],
    async (entrants) => {
      const delegate = async ({ box, foreground }, text) => {
        const pi = box.pi();
        box.model.fallback = (request) => (isParent(request) ? "ok" : text);
        await pi.send("get_state");
        let result;
        const ms = await timed(async () => {
          result = await pi.call(...foreground(newTask().task));
        });
        return { pi, result, ms };
      };
      const [times, peaks] = [{}, {}];
      for (const [name, entrant] of Object.entries(entrants)) {
        const { pi, ms } = await delegate(entrant, prose(5e6));
        times[name] = ms;
        peaks[name] = peakMb(pi.child.pid);
        await pi.quit();
      }
      compare("A 5 MB answer", times.pions, "ms", ["pi-subagents", times["pi-subagents"]]);
      compare("The parent's peak with it", peaks.pions, "MB", ["pi-subagents", peaks["pi-subagents"]], { most: 0.5 });

      for (const size of [5e5, 5e6]) {
        const text = prose(size);
        const { pi, result } = await delegate(entrants.pions, text);
        let [joined, cursor, ms] = [result.text, result.nextCursor, 0];
        while (cursor) {
          await pi.send("new_session");
          const chunk = await pi.call("pions_result", { operationId: result.operationId, cursor });
          ms += pi.events.findLast(({ type }) => type === "tool_execution_end").durationMs;
          [joined, cursor] = [joined + chunk.text, chunk.nextCursor];
        }
        assert.equal(joined, text);
        figure(`Paging ${size / 1e6} MB through pions_result, each chunk verified`, ms, "ms");
      }
      for (const size of [4e4, 4e5, 4e6]) {
        const pi = entrants.pions.box.pi();
        entrants.pions.box.model.fallback = () => "ok";
        assert.equal((await pi.call("pions_delegate", { task: prose(size) })).state, "completed");
        figure(
          `A task of ${size / 1000} KB, the call arriving whole`,
          pi.events.findLast(({ type }) => type === "tool_execution_end").durationMs,
          "ms",
        );
      }
    },
    { settings: { compaction: { enabled: false } }, models: { contextWindow: 1e7 } },
  );
}
