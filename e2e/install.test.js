import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFile } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { PI, ROOT, sandbox } from "./support/test.js";

const TIMEOUT_MS = 180_000;

/** npm needs the machine's own settings and cache to find its packages. Nothing else here gets them. */
const NPM_ENV = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("npm_"))),
  npm_config_prefer_offline: "true",
};
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env: NPM_ENV })).stdout;

/** The project's files as a clone has them, in a git repository of their own. */
async function copyProject(box) {
  const copy = join(box.root, "pions");
  const files = (await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0");
  for (const name of files.filter((file) => file && existsSync(join(ROOT, file))))
    cpSync(join(ROOT, name), join(copy, name));
  for (const args of [
    ["init", "--initial-branch=main"],
    ["add", "."],
    ["commit", "-m", "copy"],
    ["update-server-info"],
  ])
    box.git("-C", copy, ...args);
  return copy;
}

async function installAndDelegate(box, source, cli) {
  const { code, stderr } = await box.run([PI, "install", source], {
    env: { ...NPM_ENV, PI_CODING_AGENT_DIR: box.agent, PI_OFFLINE: "" },
  });
  expect([code, stderr]).toEqual([0, expect.any(String)]);
  const pi = box.pi();
  const id = await pi.background("from the package");
  await pi.quit();
  await box.awaitRecord(id, "ended");
  expect((await box.run([await cli(), "result", id])).stdout).toBe("answer: from the package");
}

test("Pions installs from a git URL, with no dev dependency, and delegates", { timeout: TIMEOUT_MS }, async () => {
  const box = await sandbox({ settings: { packages: [] } });
  const copy = await copyProject(box);
  const serveFile = (request, response) => {
    const path = new URL(request.url, "http://127.0.0.1").pathname.replace(/^\/team\/pions(\.git)?/, "");
    readFile(join(copy, ".git", path), (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
  };
  const server = createServer(serveFile).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const cli = async () => (await run(box.agent, "find", box.agent, "-name", "cli.cjs")).trim();
  await installAndDelegate(box, `http://127.0.0.1:${server.address().port}/team/pions.git`, cli);
});

test("Pions installs from a local path with awkward characters, and from a tarball in another project, and delegates", {
  timeout: TIMEOUT_MS,
}, async () => {
  const local = await sandbox({ settings: { packages: [] } });
  const checkout = join(local.root, "a b's $x 日本");
  cpSync(await copyProject(local), checkout, { recursive: true });
  await run(checkout, "npm", "install", "--omit=dev");
  await installAndDelegate(local, checkout, () => join(checkout, "dist/bundles/cli.cjs"));

  const box = await sandbox({ settings: { packages: [] } });
  const tarball = (await run(checkout, "npm", "pack", "--silent", "--pack-destination", box.root)).trim();
  box.write("package.json", { name: "another-project", private: true });
  await run(box.repo, "npm", "install", join(box.root, tarball));
  await installAndDelegate(box, join(box.repo, "node_modules/pions"), () => join(box.repo, "node_modules/.bin/pions"));
});

test("the README's demo delegates and prints the verified record", async () => {
  expect(await run(ROOT, process.execPath, "e2e/demo.js")).toMatch(
    /not a language model.*completed.*notes\.txt has 3 lines\..*\nok [0-9a-f-]{36} completed/s,
  );
});
