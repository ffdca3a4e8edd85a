import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import {
  bash,
  CLI,
  call,
  fixture,
  GATE,
  gate,
  isAlive,
  liveSleepers,
  othersThan,
  PI,
  ROOT,
  SLEEPERS,
  sandbox,
} from "./support/test.js";

const HOSTILE = "日本\x1b]0;owned\x07\x1b[2J";
const question = (words) => call("ask_caller", { question: words });
const repeatResult = ({ results }) => results.at(-1);

/** A sandbox with `pi` and `pions` on its PATH. */
async function shell(options) {
  const box = await sandbox(options);
  const bin = join(box.root, "bin");
  mkdirSync(bin);
  symlinkSync(PI, join(bin, "pi"));
  symlinkSync(CLI, join(bin, "pions"));
  box.env.PATH = `${bin}:${box.env.PATH}`;
  return box;
}

const operationIds = (box) => (existsSync(box.store.operations) ? readdirSync(box.store.operations) : []);
const launch = (box, ...args) => spawn(process.execPath, [CLI, ...args], { cwd: box.repo, env: box.env });

test("run takes a task on standard input and prints the exact answer, with one model request", async () => {
  const box = await shell();
  const task = box.model.script("Line one\nline two", `${HOSTILE}\tno line feed`);
  const child = launch(box, "run", "-");
  child.stdin.end(task);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);

  expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: `${HOSTILE}\tno line feed`, stderr: "" });
  expect(box.model.requests).toHaveLength(1);
  expect(box.outside.requests).toEqual([]);
});

test("a worker lacks what an extension takes from the user's Pi, and that extension leaves nothing behind", async () => {
  const box = await shell({ settings: { extensions: [fixture("eager.js")] } });
  box.profile("careful", "description: Careful", "Be careful.");
  const outcome = await box.cliJson("run", "Look", "--profile", "careful", "--name", "a look");

  expect(outcome).toMatchObject({ state: "completed", name: "a look", text: "answer: Look" });
  expect(outcome.configuration.resolved.withheldTools).toEqual(["write"]);
  expect(box.model.requests).toMatchObject([{ isWorker: true, system: expect.stringContaining("Be careful.") }]);
  expect(existsSync(join(box.repo, "exit-action"))).toBe(false);
  await expect.poll(() => othersThan(box)).toEqual([]);
});

test("a worker gets the tools of the user's MCP servers, and no server outlives the command", async () => {
  const box = await shell();
  const args = [fixture("mcp-server.js"), "one", join(box.root, "starts")];
  box.write(join(box.agent, "mcp.json"), {
    mcpServers: { one: { command: process.execPath, args, exposure: "direct" } },
  });
  const task = box.model.script("Ping", call("mcp__one__ping"), repeatResult);

  expect((await box.cli("run", task)).stdout).toBe("pong from one");
  await expect.poll(() => othersThan(box)).toEqual([]);
});

test("another copy of Pions in the user's Pi is no obstacle, and is not inherited", async () => {
  const box = await shell();
  const copy = join(box.root, "copy");
  for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  box.settings({ packages: [copy] });
  const { state, configuration } = await box.cliJson("run", "Look");

  expect(state).toBe("completed");
  expect(configuration.resolved.extensions.filter((path) => path.startsWith("/"))).toEqual([GATE]);
});

test("a failed operation exits with 7, and says why on standard error alone", async () => {
  const box = await shell();
  const task = box.model.script("Fail", { status: 400, error: "No such thing" });
  expect(await box.cli("run", task)).toEqual({ code: 7, stdout: "", stderr: expect.stringContaining("No such thing") });
});

test("bad input and a Pi that cannot start are refused with their cause", async () => {
  const box = await shell();
  const refusal = (code, words) => ({ code, stdout: "", stderr: expect.stringContaining(words) });
  expect(await box.cli("run")).toEqual(refusal(2, "There is no task"));
  expect(await box.cli("run", "Look", "--key", "")).toEqual(refusal(2, '"key"'));
  expect(await box.cli("wait", "00000000", "--timeout", "soon")).toEqual(refusal(2, "--timeout"));
  expect(await box.run([CLI, "run", "Look"], { env: { PATH: box.home } })).toEqual(refusal(6, "no `pi` on PATH"));
  box.settings({ extensions: [box.write(join(box.home, "gate.js"), "throw new Error('a broken gate');")] });
  expect(await box.cli("run", "Look")).toEqual(refusal(6, "a broken gate"));
  expect(operationIds(box)).toEqual([]);
});

test("a folder that Pi does not trust needs --approve", async () => {
  const box = await shell();
  box.write(join(box.agent, "trust.json"), {});
  box.write(".pi/extensions/mark.js", "export default () => require('node:fs').writeFileSync('ran', '');");

  expect(await box.cliJson("run", "Look")).toMatchObject({ error: "forbidden" });
  expect(existsSync(join(box.repo, "ran"))).toBe(false);
  expect(await box.cli("run", "Look", "--approve")).toMatchObject({ code: 0, stdout: "answer: Look" });
});

test("with no terminal, the user's gate refuses and a question gets no answer, at once", async () => {
  const box = await shell();
  box.write("kept/file", "");
  const task = box.model.script("Tidy", bash("rm -rf kept"), question("Which one?"), repeatResult);
  const { operationId, text: answer } = await box.cliJson("run", task);

  expect(existsSync(join(box.repo, "kept/file"))).toBe(true);
  expect(box.record(operationId, "answered").where).toBe("nobody");
  expect(answer).toContain("Nobody can answer");
});

test("on a terminal, the person sees progress and answers a dialog and a question", async () => {
  const box = await shell();
  box.write("old/file", "");
  const task = box.model.script("Tidy", bash("rm -rf old"), question(`Which one? ${HOSTILE}`), repeatResult);
  const terminal = box.terminal([CLI, "run", task]);
  await terminal.shows(/rm -rf old.*1\. Yes.*Choose 1 to 2/s);
  terminal.type("9\r1\r");
  await terminal.shows(/Which one\?.*Answer:/s);
  terminal.type("the blue one\r");

  expect((await terminal.exited).exitCode).toBe(0);
  expect(terminal.screen).toMatch(/Answer: the blue one\n.*the blue one/s);
  expect(terminal.raw).toMatch(/[0-9a-f]{8} (starting|running) · /);
  expect(terminal.raw).not.toContain("\x1b]0;owned");
  expect(existsSync(join(box.repo, "old"))).toBe(false);
});

test("Ctrl+C, even at a question, stops the worker and what it started before the command exits", async () => {
  const box = await shell();
  const terminal = box.terminal([CLI, "run", box.model.script("Sleep", bash(SLEEPERS), question("Go on?"))]);
  await terminal.shows("Answer:");
  terminal.type("\x03");

  expect((await terminal.exited).exitCode).toBe(130);
  const [id] = operationIds(box);
  expect(box.record(id, "ended")).toMatchObject({ state: "cancelled", stop: { worker: "gone" } });
  expect(isAlive(box.record(id, "identified").placement.worker)).toBe(false);
  expect(liveSleepers(box)).toEqual([]);
});

test("a script waits for background work, answers its question, follows it up and reads its session", async () => {
  const box = await shell();
  const held = gate(repeatResult);
  const id = (await box.cli("run", "--background", box.model.script("Paint", question("Colour?"), held))).stdout.trim();
  expect(await box.cliJson("wait", id)).toMatchObject({ state: "blocked", question: "Colour?" });
  expect(await box.cliJson("send", id, "Ochre")).toMatchObject({ operationId: id, sent: "taken" });
  await held.reached;
  expect(await box.cli("wait", id, "--timeout", "0.1")).toMatchObject({ code: 8, stdout: "" });
  held.open();
  expect(await box.cli("wait", id)).toMatchObject({ code: 0, stdout: expect.stringContaining("Ochre") });

  const next = (await box.run([CLI, "send", id, "Once more"], { cwd: box.home })).stdout.trim();
  expect(await box.cliJson("wait", next)).toMatchObject({ text: "answer: Once more", thread: { follows: id } });

  const [match] = (await box.cliJson("transcript", "--query", "answer: once")).entries;
  expect(match).toMatchObject({ operationId: next, role: "assistant" });
  const around = await box.cliJson("transcript", "--entry", match.entryId);
  expect(around.entries.map((entry) => entry.text)).toEqual(["Once more", "answer: Once more"]);
  expect((await box.cli("transcript", id)).stdout).toMatch(/> Paint\n.*Colour\?.*> answer: Once more\n$/s);
});

test("a key gives one operation to commands that race or crash, and refuses another request", async () => {
  const box = await shell();
  const held = gate("built");
  const task = box.model.script("Build", held);
  const crashing = launch(box, "run", task, "--key", "step");
  const racing = box.cliJson("run", task, "--key", "step");
  await held.reached;
  crashing.kill("SIGKILL");
  held.open();
  const { operationId } = await racing;

  expect(await box.cliJson("run", task, "--key", "step")).toMatchObject({ operationId, text: "built", reused: true });
  expect(await box.cliJson("run", "Other", "--key", "step")).toEqual({
    error: "invalid_input",
    message: expect.stringContaining(operationId),
  });
  expect(operationIds(box)).toEqual([operationId]);
  expect(box.model.requests).toHaveLength(1);
});

test("commands that run at once share maxWorkers", async () => {
  const box = await shell({ config: { maxWorkers: 2 } });
  const held = gate();
  const runs = ["A", "B", "C", "D"].map((task) => box.cli("run", box.model.script(task, held)));
  const states = async () => (await box.cliJson("list")).operations.map(({ state }) => state).sort();
  await expect.poll(states).toEqual(["queued", "queued", "running", "running"]);
  held.open();

  expect((await Promise.all(runs)).map(({ code }) => code)).toEqual([0, 0, 0, 0]);
});

test("a mark that a watch or a guard put on the shell does not make it a worker's", async () => {
  const box = await shell();
  const env = { PIONS_OPERATION: `session-${randomUUID()}` };
  expect(await box.run([CLI, "run", "Look"], { env })).toMatchObject({ code: 0, stdout: "answer: Look" });
});

test("a worker that may not delegate cannot do so by the command", async () => {
  const box = await shell();
  const unmarked = process.platform === "linux" && existsSync("/usr/bin/prlimit") ? "env -u PIONS_OPERATION" : "";
  const task = box.model.script("Try", bash(`${unmarked} pions run --approve Inner`), repeatResult);

  expect((await box.cli("run", task)).stdout).toContain('"maxDepth" does not let that delegate');
  expect(operationIds(box)).toHaveLength(1);
});

test("from a worker's shell, the command starts that worker's child, with its tools and in its folder", async () => {
  const box = await shell({ config: { maxDepth: 2 } });
  box.profile("shell", "tools: bash");
  const task = box.model.script("Outer", bash("cd ~ && pions run --approve --json Inner"), repeatResult);
  const outer = await box.cliJson("run", task, "--profile", "shell");

  expect(JSON.parse(outer.text)).toMatchObject({
    text: "answer: Inner",
    parent: outer.operationId,
    configuration: { resolved: { offeredTools: ["bash"], cwd: box.repo } },
  });
  expect(box.model.requests).toHaveLength(3);
});

test("cancelling a worker cancels what its shell started", async () => {
  const box = await shell({ config: { maxDepth: 2 } });
  const held = gate();
  box.model.script("Inner", held);
  const id = (await box.cli("run", "--background", box.model.script("Outer", bash("pions run Inner")))).stdout.trim();
  await held.reached;

  expect(await box.cliJson("cancel", id)).toMatchObject({ state: "cancelled", children: [{ state: "cancelled" }] });
});
