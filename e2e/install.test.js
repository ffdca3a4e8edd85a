import { execFile } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { beforeInstalling } from "./support/installing.js";
import { installCopy } from "./support/package-copy.js";
import { longTest, PI, ROOT, sandbox } from "./support/test.js";

const SLOW = { timeout: 180_000 };
const NO_SCRIPTS = { env: { npm_config_ignore_scripts: "true" } };
const PNPM = { settings: { npmCommand: [join(ROOT, "node_modules/.bin/pnpm")] } };

/** Gives the answer as the installed command prints it, after a detached owner has accepted it. */
async function delegate({ box, run }, command) {
  const pi = box.pi();
  const id = await pi.background("a task");
  await pi.quit();
  await box.awaitRecord(id, "ended");
  return run("/", command, "result", id);
}

test.for([
  { name: "npm", options: {}, buildsAtInstall: true },
  { name: "npm with ignore-scripts", options: NO_SCRIPTS, buildsAtInstall: false },
  { name: "pnpm", options: PNPM, buildsAtInstall: false },
])("Pions installs from a git URL under $name, and delegates", SLOW, async ({ options, buildsAtInstall }) => {
  const installing = await beforeInstalling("pions", options);
  const checkout = await installing.installFromGit();
  expect(existsSync(join(checkout, "dist"))).toBe(buildsAtInstall);
  expect(await delegate(installing, join(checkout, "pions.cjs"))).toBe("answer: a task");
});

test("two Pis and the command all work when they start at once on an install that is not built", SLOW, async () => {
  const { box, run, installFromGit } = await beforeInstalling("pions", NO_SCRIPTS);
  const checkout = await installFromGit();
  const [first, second, version] = await Promise.all([
    box.pi().call("pions_delegate", { task: "one" }),
    box.pi().call("pions_delegate", { task: "two" }),
    run("/", join(checkout, "pions.cjs"), "--version"),
  ]);
  expect(first.text).toBe("answer: one");
  expect(second.text).toBe("answer: two");
  expect(version).toMatch(/^\d+\./);
});

longTest(
  "Pions installs from a local path with awkward characters, and from a tarball in a project",
  SLOW,
  async () => {
    const installing = await beforeInstalling("a b's $x 日本");
    const { box, copy, run, runPi } = installing;
    await run(copy, "npm", "install", "--omit=dev");
    await runPi("install", copy);
    expect(await delegate(installing, join(copy, "pions.cjs"))).toBe("answer: a task");

    const tarball = (await run(copy, "npm", "pack", "--silent", "--pack-destination", box.root)).trim();
    box.write("package.json", { name: "another-project", private: true });
    await run(box.repo, "npm", "install", join(box.root, tarball));
    box.settings({ packages: [] });
    await runPi("install", join(box.repo, "node_modules/pions"));
    expect(await delegate(installing, join(box.repo, "node_modules/.bin/pions"))).toBe("answer: a task");
  },
);

/** With neither a build nor the dependencies to make one. */
async function unbuildable() {
  const box = await sandbox();
  const { folder, command } = installCopy(box);
  rmSync(join(folder, "dist"), { recursive: true });
  return { box, command };
}
const CANNOT_BUILD = /Pions could not build itself: .*Cannot find package 'esbuild'.*\n.*npm install/;

test("a Pi in which Pions cannot build tells the person why", async () => {
  const { box } = await unbuildable();
  const pi = box.pi();
  await expect.poll(() => pi.notifications()).toEqual([expect.stringMatching(CANNOT_BUILD)]);
  expect(await pi.command("/pions")).toMatch(CANNOT_BUILD);
});

test("`pi -p` still answers when Pions cannot build, and says why on standard error", async () => {
  const { box } = await unbuildable();
  expect(await box.run([PI, "-p", "hello"])).toEqual({
    code: 0,
    stdout: "ok\n",
    stderr: expect.stringMatching(CANNOT_BUILD),
  });
});

test("the command says why it cannot build", async () => {
  const { box, command } = await unbuildable();
  expect(await box.run([command, "list"])).toMatchObject({ code: 6, stderr: expect.stringMatching(CANNOT_BUILD) });
});

test("the README's demo delegates a change, checks it, lands it and traces it", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(ROOT, "e2e/demo.js")]);
  expect(stdout).toMatch(
    /not a language model.*check passed at run 2.*\?\? shorten\.mjs.*and landed.*\nok [0-9a-f-]{36} completed/s,
  );
});
