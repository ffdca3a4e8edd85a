import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { gate } from "../e2e/support/model.js";
import { startBarePi } from "./bare.js";
import { isParent, mapValues, newTask, PIONS_HOSTS, withContenders } from "./contenders.js";
import { figure, peakMb, ROUNDS, race, residentMb, target, timed } from "./measure.js";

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

function added(what, unit, values) {
  figure(`${what}: bare Pi`, values.bare, unit);
  const [ours, theirs] = [values.pions - values.bare, values["pi-subagents"] - values.bare];
  figure(`${what}: added by pi-subagents`, theirs, unit);
  figure(`${what}: added by Pions`, ours, unit);
  target(`${what}: Pions' share of what pi-subagents adds`, (100 * ours) / theirs, "%", { most: 10 });
}

export async function start() {
  await withContenders(PARENTS, async (entrants) => {
    added(
      "start",
      "ms",
      await race(
        mapValues(
          entrants,
          ({ box }) =>
            () =>
              timeStart(box),
        ),
        3 * ROUNDS,
      ),
    );
    const idleMb = async ({ box }) => {
      const pi = box.pi();
      await pi.send("get_state");
      await sleep(SETTLE_MS);
      const mb = residentMb([pi.child.pid]);
      await pi.quit();
      return mb;
    };
    added(
      "idle memory",
      "MB",
      await race(
        mapValues(entrants, (entrant) => () => idleMb(entrant)),
        3,
      ),
    );
  });
}

export async function bytes() {
  await withContenders(PARENTS, async (entrants) => {
    const requestBytes = async (name, ...args) => {
      const { box } = entrants[name];
      await box.pi({ args }).prompt("ok");
      return box.model.requests.at(-1).bytes;
    };
    const bare = await requestBytes("bare");
    figure("added to a request by pi-subagents", (await requestBytes("pi-subagents")) - bare, "bytes");
    const nine =
      (await requestBytes("pions", "--exclude-tools", "pions_watch")) -
      (await requestBytes("pions", "--exclude-tools", "pions_*"));
    target("added by the nine delegation tools", nine, "bytes", { most: 3300 });
    target("added by Pions, with the watch tool and its skill", (await requestBytes("pions")) - bare, "bytes", {
      most: 4300,
    });
  });
}

/** The resident memory of every process that `launch` starts, while the model keeps its request waiting. */
async function runningMb({ box }, launch) {
  const held = gate();
  const before = new Set(box.processes().map(({ pid }) => pid));
  box.model.fallback = (request) => (isParent(request) ? "ok" : held);
  await launch(newTask().task);
  await held.reached;
  await sleep(SETTLE_MS);
  return residentMb(
    box
      .processes()
      .map(({ pid }) => pid)
      .filter((pid) => !before.has(pid)),
  );
}

export async function workers() {
  await withContenders([...PIONS_HOSTS, "pi-subagents"], async (entrants) => {
    const parents = mapValues(entrants, ({ box }) => box.pi());
    const trials = mapValues(
      entrants,
      (entrant, name) => () => runningMb(entrant, (task) => parents[name].call(...entrant.background(task))),
    );
    const last = entrants[PIONS_HOSTS.at(-1)];
    const mb = await race({ ...trials, "bare Pi": () => runningMb(last, (task) => startBarePi(last, [task])) }, 3);
    for (const [name, value] of Object.entries(mb)) figure(`a running worker: ${name}`, value, "MB");
    if (last.herdr) target("pions in Herdr: against bare Pi", mb["pions in Herdr"] / mb["bare Pi"], "x", { most: 1.1 });
  });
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
      const peaks = {};
      for (const [name, entrant] of Object.entries(entrants)) {
        const { pi, ms } = await delegate(entrant, prose(5e6));
        peaks[name] = peakMb(pi.child.pid);
        figure(`a 5 MB answer: ${name}`, ms, "ms");
        figure(`a 5 MB answer: ${name}, the parent's peak`, peaks[name], "MB");
        await pi.quit();
      }
      target("Pions' peak as a share of pi-subagents'", (100 * peaks.pions) / peaks["pi-subagents"], "%", { most: 50 });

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
        figure(`paging ${size / 1e6} MB through pions_result, each chunk verified`, ms, "ms");
      }
      for (const size of [4e4, 4e5, 4e6]) {
        const pi = entrants.pions.box.pi();
        entrants.pions.box.model.fallback = () => "ok";
        assert.equal((await pi.call("pions_delegate", { task: prose(size) })).state, "completed");
        figure(
          `a task of ${size / 1000} KB, the call arriving whole`,
          pi.events.findLast(({ type }) => type === "tool_execution_end").durationMs,
          "ms",
        );
      }
    },
    { settings: { compaction: { enabled: false } }, models: { contextWindow: 1e7 } },
  );
}
