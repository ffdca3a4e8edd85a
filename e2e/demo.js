// A real Pi delegates a change, Pions checks it, and the Pi lands it, in a private home that is removed afterwards.
import { Sandbox } from "./support/sandbox.js";
import { CHECK, commitProject, SHORTEN } from "./support/slug-project.js";

const heading = (text) => console.log(`== ${text}\n`);

async function showCall(pi, tool, input) {
  const reply = await pi.call(tool, input);
  if (reply.isError) throw new Error(reply.all);
  console.log(`${tool} ${JSON.stringify(input, null, 2)}\n\n${reply.all}\n`);
  return reply;
}

async function showCommand(box, ...args) {
  const { code, stdout, stderr } = await box.cli(...args);
  if (code !== 0) throw new Error(stdout + stderr);
  console.log(`$ pions ${args.join(" ")}\n${stdout.trimEnd()}\n`);
}

const showStatus = (box) => console.log(`$ git status --short\n${box.git("status", "--short") || "(no changes)"}\n`);

const box = await Sandbox.create();
try {
  console.log("Both Pi processes are real. Their model is a local script, not a language model.\n");
  commitProject(box);
  const pi = box.pi();

  heading("1. Pi delegates a change. The worker's first try fails the check, so Pions sends it back.");
  const task = box.model.script(SHORTEN.task, ...SHORTEN.steps);
  const { operationId } = await showCall(pi, "pions_delegate", { worktree: true, check: CHECK, task });
  const id = operationId.slice(0, 8);

  heading("2. The work is in a worktree. The checkout is as it was.");
  await showCommand(box, "diff", "--stat", id);
  showStatus(box);

  heading("3. Pi lands it.");
  await showCall(pi, "pions_changes", { operationId: id, action: "land" });
  showStatus(box);
  await pi.quit();

  heading("4. With Pi gone, the record still says where the file came from.");
  await showCommand(box, "why", "shorten.mjs");
  await showCommand(box, "verify", id);
} finally {
  await box.dispose();
}
