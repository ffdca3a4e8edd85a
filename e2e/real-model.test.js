// Runs only with PIONS_REAL_MODEL=<provider>/<id>. It uses the user's own Pi settings and credentials, and may cost money.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { CLI } from "./support/test.js";

const MODEL = process.env.PIONS_REAL_MODEL;
const LIMITS = { minutes: 3, turns: 4, costUsd: 0.25 };
const TIMEOUT_MS = 600_000;

function parseModel(name) {
  const [, provider, id] = name.match(/^([^/]+)\/(.+)$/) ?? [];
  if (!id) throw new Error(`PIONS_REAL_MODEL must be <provider>/<id>, not "${name}".`);
  return { provider, id };
}

/** A `pions` command that has the user's Pi, and a folder and a store of its own. It gives the parsed `--json`. */
function privateCommand(model) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pions-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const cwd = join(root, "project");
  mkdirSync(cwd);
  writeFileSync(join(cwd, ".pions.json"), JSON.stringify({ model, host: "embedded", limits: LIMITS }));
  const env = { ...process.env, PIONS_STATE_DIR: join(root, "state") };

  return async (...args) => {
    const running = promisify(execFile)(process.execPath, [CLI, ...args, "--json"], { cwd, env });
    const { stdout } = await running.catch((error) => {
      throw new Error(`pions ${args[0]} exited with ${error.code}:\n${error.stderr}${error.stdout}`);
    });
    return JSON.parse(stdout);
  };
}

test.runIf(MODEL)("a real model answers a task and a follow-up, on record", { timeout: TIMEOUT_MS }, async () => {
  const model = parseModel(MODEL);
  const pions = privateCommand(model);

  const startedMs = performance.now();
  const first = await pions("run", "What is the capital of France?");
  console.log(`${MODEL} answered in ${Math.round(performance.now() - startedMs)} ms: ${first.text}`);
  expect(first.configuration.observed.model).toEqual(model);
  expect(first).toMatchObject({ state: "completed", text: expect.stringContaining("Paris") });

  const { operationId } = await pions("send", first.operationId, "What is the capital of Italy?");
  const second = await pions("wait", operationId);
  expect(second).toMatchObject({ state: "completed", text: expect.stringContaining("Rome") });

  expect(await pions("verify", "--all")).toEqual({ ok: true, verified: 2, faults: [] });
});
