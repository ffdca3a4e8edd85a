import { join } from "node:path";
import { HERDRS, Herdr } from "../e2e/support/herdr.js";
import { example, GATE, ROOT, Sandbox } from "../e2e/support/sandbox.js";

import { Tmux } from "../e2e/support/tmux.js";

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

const agent = (name) => `---\nname: ${name}\ndescription: Does the task\n---\nDo the task.\n`;
const SUBAGENTS = join(import.meta.dirname, "peers/node_modules/pi-subagents");
/** What every Pi here has installed. Pions' workers inherit them. */
export const EXTENSIONS = [GATE, ...["protected-paths.ts", "todo.ts", "status-line.ts"].map(example)];

const pions = {
  packages: [ROOT],
  foreground: (task, profile) => ["pions_delegate", { profile, task }],
  background: (task) => ["pions_background", { task }],
};

const subagents = {
  packages: [SUBAGENTS],
  // By default it holds each completion back for 150 ms, in case another follows.
  subagentConfig: { completionBatch: { enabled: false } },
  foreground: (task, agent = "plain") => ["subagent", { agent, task, async: false }],
  background: (task) => ["subagent", { agent: "plain", task, async: true }],
};

export const CONTENDERS = {
  bare: { packages: [] },
  "bare in Herdr": { packages: [], inHerdr: true },
  pions,
  "pions in Herdr": { ...pions, inHerdr: true },
  "bare in tmux": { packages: [] },
  "pions in tmux": { ...pions, inTmux: true },
  released: { ...pions, packages: [process.env.RELEASED_PIONS] },
  "pi-subagents": subagents,
  "pi-subagents, tools on demand": { ...subagents, subagentConfig: { toolActivation: "dynamic" } },
};

/** A stand-in's speed would say nothing about Herdr's. */
export const REAL_HERDR = HERDRS.find(({ isReal }) => isReal);
export const PIONS_HOSTS = REAL_HERDR ? ["pions", "pions in Herdr"] : ["pions"];

export function inHost(label, name) {
  const [, host] = name.split(" in ");
  return host ? `${label}, in ${host}` : label;
}

let tasks = 0;

/** A task, and the answer that only the worker who got it can give. */
export function newTask() {
  tasks++;
  return { task: `TASK-${tasks}.`, answer: `ANSWER-${tasks}.` };
}

export const isParent = ({ users }) => users.some((text) => text.startsWith("prompt "));

export const addAgent = (box, name) => box.write(join(box.agent, `agents/${name}.md`), agent(name));

export const answerTo = (request) => `ANSWER-${/TASK-(\d+)/.exec(request.users.at(-1))?.[1]}.`;

/** Gives `use` a sandbox for each named contender, with a worker model that answers at once. */
export async function withContenders(names, use, options) {
  const entrants = {};
  try {
    for (const name of names) {
      const contender = CONTENDERS[name];
      const box = await Sandbox.create({
        ...options,
        settings: { packages: contender.packages, extensions: EXTENSIONS, ...options?.settings },
      });
      entrants[name] = { ...contender, box };
      if (contender.subagentConfig) {
        box.write(join(box.agent, "extensions/subagent/config.json"), contender.subagentConfig);
        addAgent(box, "plain");
      }
      if (contender.inHerdr) entrants[name].herdr = await Herdr.start(box, REAL_HERDR);
      Object.assign(box.env, entrants[name].herdr?.paneEnv);
      if (contender.inTmux) Object.assign(box.env, new Tmux(box).paneEnv);
      box.model.fallback = (request) => (isParent(request) ? "ok" : answerTo(request));
    }
    return await use(entrants);
  } finally {
    await Promise.all(Object.values(entrants).map(({ box }) => box.dispose()));
  }
}
