import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { serveOrigin } from "./support/origin.js";
import { PI, ROOT, sandbox } from "./support/test.js";

/** A sandbox without Pions, a clone's worth of the project beside it, and an origin that serves both it and npm. */
async function beforeInstalling(name) {
  const box = await sandbox({ settings: { packages: [] } });
  const copy = join(box.root, name);
  const origin = await serveOrigin(copy);
  onTestFinished(origin.close);
  const env = {
    ...box.env,
    PATH: process.env.PATH,
    PI_OFFLINE: "",
    npm_config_registry: origin.url,
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

  const files = (await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0");
  for (const file of files.filter((path) => path && existsSync(join(ROOT, path))))
    cpSync(join(ROOT, file), join(copy, file));
  box.write(
    join(copy, "package-lock.json"),
    readFileSync(join(ROOT, "package-lock.json"), "utf8").replace(/"integrity": ".*?",/g, ""),
  );
  for (const args of [
    ["init", "--initial-branch=main"],
    ["add", "."],
    ["commit", "-m", "copy"],
    ["update-server-info"],
  ])
    box.git("-C", copy, ...args);

  /** Gives the answer as the installed command prints it, after a detached owner has accepted it. */
  const installAndDelegate = async (source, findCommand) => {
    box.settings({ packages: [] });
    await run(box.repo, process.execPath, PI, "install", source);
    const pi = box.pi();
    const id = await pi.background(source);
    await pi.quit();
    await box.awaitRecord(id, "ended");
    return run("/", await findCommand(), "result", id);
  };
  return { box, copy, origin, run, installAndDelegate };
}

test("Pions installs from a git URL, with no dev dependency, and delegates", async () => {
  const { box, origin, run, installAndDelegate } = await beforeInstalling("pions");
  const url = `${origin.url}/team/pions.git`;
  const findCommand = async () => (await run("/", "find", box.agent, "-name", "cli.cjs")).trim();
  expect(await installAndDelegate(url, findCommand)).toBe(`answer: ${url}`);
});

test("Pions installs from a local path with awkward characters, and from a tarball in another project, and delegates", {
  timeout: 180_000,
}, async () => {
  const { box, copy, run, installAndDelegate } = await beforeInstalling("a b's $x 日本");
  await run(copy, "npm", "install", "--omit=dev");
  expect(await installAndDelegate(copy, () => join(copy, "dist/bundles/cli.cjs"))).toBe(`answer: ${copy}`);

  const tarball = (await run(copy, "npm", "pack", "--silent", "--pack-destination", box.root)).trim();
  box.write("package.json", { name: "another-project", private: true });
  await run(box.repo, "npm", "install", join(box.root, tarball));
  const installed = join(box.repo, "node_modules/pions");
  expect(await installAndDelegate(installed, () => join(box.repo, "node_modules/.bin/pions"))).toBe(
    `answer: ${installed}`,
  );
});

test("the README's demo delegates and prints the verified record", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(ROOT, "e2e/demo.js")]);
  expect(stdout).toMatch(/not a language model.*completed.*notes\.txt has 3 lines\..*\nok [0-9a-f-]{36} completed/s);
});
