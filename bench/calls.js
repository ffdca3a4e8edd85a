import assert from "node:assert/strict";
import { mapValues, newTask, withContenders } from "./contenders.js";
import { AT_ONCE, makeCalls } from "./delegation.js";
import { compare, FEW_ROUNDS, raceWarm, skipped } from "./measure.js";

const TURNS = 20;
const CALLS_PER_TURN = 25;
const TOOLS = {
  read: (number) => ["read", { path: `files/${number}` }],
  bash: (number) => ["bash", { command: `cat files/${number}` }],
};

/** From a worker's first request to the end of the delegation. */
async function timeCalls({ box, pi }, callFor) {
  const turns = Array.from({ length: TURNS }, (_turn, turn) => ({
    calls: Array.from({ length: CALLS_PER_TURN }, (_call, index) => callFor(turn * CALLS_PER_TURN + index)),
  }));
  box.model.requests.length = 0;
  const task = box.model.script(newTask().task, ...turns);
  const { ends } = await makeCalls(pi, [["pions_delegate", { task }]], AT_ONCE);
  const requests = box.model.requests.filter(({ users }) => users.includes(task));
  assert.equal(requests.at(-1).results.filter((text) => text.startsWith("File")).length, TURNS * CALLS_PER_TURN);
  return ends[0].atMs - requests[0].atMs;
}

/** What it costs to put each call on record, against a release that recorded none. */
export async function calls() {
  if (!process.env.RELEASED_PIONS) return skipped("500 calls", "`RELEASED_PIONS` names no built copy of a release");
  const measure = async (entrants) => {
    const parents = mapValues(entrants, ({ box }) => {
      for (let number = 0; number < TURNS * CALLS_PER_TURN; number++) box.write(`files/${number}`, `File ${number}`);
      return { box, pi: box.pi() };
    });
    for (const [tool, callFor] of Object.entries(TOOLS)) {
      const trials = mapValues(parents, (parent) => () => timeCalls(parent, callFor));
      const ms = await raceWarm(trials, FEW_ROUNDS);
      compare(`500 calls of \`${tool}\``, ms.pions, "ms", ["The release", ms.released], { most: 1.05 });
    }
  };
  // The release's workers inherit no extensions and it boots no spare, and neither is what this compares.
  await withContenders(["pions", "released"], measure, { settings: { extensions: [] }, config: { maxWorkers: 1 } });
}
