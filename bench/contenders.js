import { join } from "node:path";
import { HERDRS, Herdr } from "../e2e/support/herdr.js";
import { ROOT, Sandbox } from "../e2e/support/sandbox.js";
import { DEFAULT_SETTINGS } from "../src/config/settings.ts";

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

const AGENT = "---\nname: plain\ndescription: Does the task\n---\nDo the task.\n";
const EXAMPLE = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions/subagent/index.ts");
const SUBAGENTS = join(import.meta.dirname, "peers/node_modules/pi-subagents");

const pions = {
  packages: [ROOT],
  foreground: (task) => ["pions_delegate", { task }],
  background: (task) => ["pions_background", { task }],
};

export const CONTENDERS = {
  bare: { packages: [] },
  pions,
  "pions in Herdr": { ...pions, inHerdr: true },
  "pions, guards off": { ...pions, config: { guards: mapValues(DEFAULT_SETTINGS.guards, () => ({ enabled: false })) } },
  example: { packages: [EXAMPLE], hasAgent: true, foreground: (task) => ["subagent", { agent: "plain", task }] },
  "pi-subagents": {
    packages: [SUBAGENTS],
    hasAgent: true,
    foreground: (task) => ["subagent", { agent: "plain", task, async: false }],
    background: (task) => ["subagent", { agent: "plain", task, async: true }],
  },
};

/** A stand-in's speed would say nothing about Herdr's. */
export const REAL_HERDR = HERDRS.find(({ isReal }) => isReal);
export const PIONS_HOSTS = REAL_HERDR ? ["pions", "pions in Herdr"] : ["pions"];

let tasks = 0;

/** A task, and the answer that only the worker who got it can give. */
export function newTask() {
  tasks++;
  return { task: `TASK-${tasks}.`, answer: `ANSWER-${tasks}.` };
}

export const isParent = ({ users }) => users.some((text) => text.startsWith("prompt "));

/** Gives `use` a sandbox for each named contender, with a worker model that answers at once. */
export async function withContenders(names, use, options) {
  const entrants = {};
  try {
    for (const name of names) {
      const contender = CONTENDERS[name];
      const box = await Sandbox.create({
        ...options,
        config: contender.config,
        settings: { packages: contender.packages, ...options?.settings },
      });
      entrants[name] = { ...contender, box };
      if (contender.hasAgent) box.write(join(box.agent, "agents/plain.md"), AGENT);
      if (contender.inHerdr) entrants[name].herdr = await Herdr.start(box, REAL_HERDR);
      Object.assign(box.env, entrants[name].herdr?.paneEnv);
      box.model.fallback = (request) =>
        isParent(request) ? "ok" : `ANSWER-${/TASK-(\d+)/.exec(request.users.at(-1))?.[1]}.`;
    }
    return await use(entrants);
  } finally {
    await Promise.all(Object.values(entrants).map(({ box }) => box.dispose()));
  }
}
