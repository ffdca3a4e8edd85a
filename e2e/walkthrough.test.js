import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ACCENTS, CHECK, PUNCTUATION, RESOLUTION, REVIEW, SHORTEN } from "./support/slug-project.js";
import { CLI, PI, ROOT, sandbox } from "./support/test.js";

const END_OF_STEP = "--- end of step ---";
/** It starts Pi ten times, which is slow on a busy machine. */
const SLOW = { timeout: 180_000 };

/** Each `sh` block of the page, with the `text` block that directly follows it as its output. */
function stepsOf(page) {
  const blocks = page.matchAll(/^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms);
  return [...blocks].map(([, commands, output = ""]) => ({ commands, output }));
}

/** Masks what differs from run to run. */
function masked(output) {
  return output
    .replace(/\b[0-9a-f]{8}(-[0-9a-f-]{27})?\b/g, "<id>")
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "<time>")
    .replace(/\(user \d+, pid \d+\)/g, "<who>")
    .trimEnd();
}

/** An empty folder, and the environment of a user who has `pi` and `pions` on the PATH and a name in git. */
function newUser(box) {
  const bin = join(box.root, "bin");
  const cwd = join(box.root, "project");
  mkdirSync(bin);
  mkdirSync(cwd);
  symlinkSync(PI, join(bin, "pi"));
  symlinkSync(CLI, join(bin, "pions"));
  box.write(join(box.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
  return { cwd, env: { ...box.env, PATH: `${bin}:${box.env.PATH}` } };
}

test("the walkthrough's commands print what it shows, and leave a project whose tests pass", SLOW, async () => {
  const box = await sandbox();
  for (const { task, steps } of [PUNCTUATION, ACCENTS, SHORTEN, REVIEW, RESOLUTION]) box.model.script(task, ...steps);
  const steps = stepsOf(readFileSync(join(ROOT, "docs/walkthrough.md"), "utf8"));
  const user = newUser(box);
  const shell = (script) => promisify(execFile)("bash", ["-c", script], user);

  const script = steps.map(({ commands }) => `${commands}echo '${END_OF_STEP}'\n`).join("");
  const { stdout } = await shell(`exec 2>&1 < /dev/null\n${script}`);

  const printed = stdout.split(`${END_OF_STEP}\n`).slice(0, -1);
  expect(printed.map(masked)).toEqual(steps.map(({ output }) => masked(output)));
  expect((await shell(CHECK)).stdout).toMatch(/pass 3\b/);
});
