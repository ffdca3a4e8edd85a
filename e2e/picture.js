// Draws docs/workers.svg from two screens of a real Herdr, in which a real Pi runs three real workers.
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HERDRS, Herdr } from "./support/herdr.js";
import { call, gate } from "./support/model.js";
import { PI, ROOT, Sandbox } from "./support/sandbox.js";
import { drawScreens, readScreen } from "./support/screen-svg.js";
import { ACCENTS, CHECK, commitProject, PUNCTUATION, SHORTEN } from "./support/slug-project.js";
import { Terminal } from "./support/terminal.js";

const SIZE = { cols: 124, rows: 32 };
const PROMPT = "Make slug() drop punctuation and strip accents, and add shorten(). Use three workers.";
const QUESTION = "Should ß become ss?";
/** Nothing on the screen says that Pi takes input, or that Herdr has painted both its sidebar and the pane. */
const SETTLE_MS = 1500;

/** Has two workers stop in mid-task and one ask a question. Resolves when all three have got that far. */
function scriptModel(model) {
  const holds = [gate(), gate()];
  model.script(PUNCTUATION.task, ...PUNCTUATION.steps.slice(0, -1), holds[0]);
  model.script(SHORTEN.task, ...SHORTEN.steps.slice(0, 2), holds[1]);
  model.script(ACCENTS.task, ACCENTS.steps[0], call("ask_caller", { question: QUESTION }));
  const calls = Object.entries({ punctuation: PUNCTUATION, accents: ACCENTS, shorten: SHORTEN }).map(
    ([name, { task }]) => ["pions_background", { name, worktree: true, check: CHECK, task }],
  );
  model.script(PROMPT, { calls }, "Three workers have started, each in its own worktree.");
  return Promise.all(holds.map(({ reached }) => reached));
}

async function capture(box, client, expected, caption) {
  await client.shows(expected);
  await sleep(SETTLE_MS);
  const paths = [box.root, ROOT].filter((path) => client.screen.includes(path));
  if (paths.length > 0) throw new Error(`The screen shows ${paths.join(" and ")}:\n${client.screen}`);
  return { caption, rows: readScreen(client.emulator) };
}

const server = HERDRS.find(({ isReal }) => isReal);
if (!server) {
  console.error("Set HERDR_BIN to the path of a Herdr program.");
  process.exit(2);
}

// Below the sandbox's home, Pi shows every path from "~".
const box = await Sandbox.create({ under: "home", settings: { quietStartup: true, theme: "dark" } });
try {
  commitProject(box);
  // Pi opens with a warning for each of these that it cannot find. No worker here searches.
  for (const name of ["fd", "rg"]) chmodSync(box.write(join(box.agent, "bin", name), "#!/bin/sh\n"), 0o755);
  box.userConfig({ notify: "off" });
  const underWay = scriptModel(box.model);
  const herdr = await Herdr.start(box, server, { ...box.env, COLORTERM: "truecolor", PI_OFFLINE: "1" });
  await herdr.call("workspace.rename", { workspace_id: herdr.own.workspace_id, label: "slug" });
  const client = new Terminal(process.env.HERDR_BIN, [], { ...SIZE, cwd: box.repo, env: herdr.env });
  await client.shows("slug");
  await herdr.call("pane.send_text", { pane_id: herdr.own.pane_id, text: `clear; exec node '${PI}'\r` });
  await client.shows("200k");
  await sleep(SETTLE_MS);
  client.enter(PROMPT);
  await client.shows("Three workers have started");
  await underWay;
  const caller = await capture(box, client, QUESTION, "Your Pi has started three workers. The model is scripted.");

  const { operations } = await box.cliJson("list");
  await box.cli("attach", operations.find(({ name }) => name === "accents").operationId);
  const worker = await capture(box, client, "ask_caller", "Each worker is a Pi that you can step into and type to.");

  writeFileSync(join(ROOT, "docs/workers.svg"), drawScreens([caller, worker]));
} finally {
  await box.dispose();
}
