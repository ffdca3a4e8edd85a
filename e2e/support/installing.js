import { execFile } from "node:child_process";
import { cpSync, existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { serveOrigin } from "./origin.js";
import { PI, ROOT, sandbox } from "./test.js";

/** A sandbox without Pions, a clone's worth of the project beside it, and an origin that serves both it and npm. */
export async function beforeInstalling(name, { settings, config, env: more } = {}) {
  const box = await sandbox({ settings: { packages: [], ...settings }, config });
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
    pnpm_config_registry: origin.url,
    pnpm_config_update_notifier: "false",
    ...more,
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

  const url = `${origin.url}/team/pions.git`;
  const runPi = (...args) => run(box.repo, process.execPath, PI, ...args);

  /** Gives the folder that Pi has cloned into. */
  const installFromGit = async () => {
    await runPi("install", url);
    const [manifest] = globSync("git/*/team/pions/package.json", { cwd: box.agent });
    return dirname(join(box.agent, manifest));
  };
  return { box, copy, url, run, runPi, installFromGit };
}
