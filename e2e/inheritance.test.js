// What a worker takes over from its caller's Pi, and what it must not set off.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { processTable } from "../src/process/table.ts";
import { bash, below, call, example, fixture, GATE, PI, ROOT, sandbox } from "./support/test.js";

const echoLast = ({ last }) => last;
const isRunning = (pid) => !["Z", undefined].includes(processTable.entry(Number(pid))?.state);

test("a worker has the extensions and flags of its caller's arguments, and nothing that those turn off", async () => {
  const box = await sandbox();
  box.write("AGENTS.md", "House rules.");
  const extensions = ["-e", ROOT, "-e", fixture("service.js")];
  const pi = box.pi({ args: ["--no-extensions", "--no-context-files", ...extensions, "--greeting", "ahoy-there"] });
  const { operationId } = await pi.call("pions_delegate", { task: "t" });
  expect(box.model.workerRequests[0].system).toContain("Greeting: ahoy-there");
  expect(box.model.workerRequests[0].system).not.toContain("House rules.");
  expect(box.record(operationId, "requested").resolved).toMatchObject({
    extensions: [fixture("service.js")],
    extensionFlags: ["greeting"],
  });
  expect(readFileSync(box.store.folder(operationId).file("launch.json"), "utf8")).not.toContain("ahoy-there");
});

test("what an inherited extension started is stopped, and what a command started is left running", async () => {
  const box = await sandbox({ settings: { extensions: [fixture("service.js")] } });
  const task = box.model.script("t", bash("tail -f /dev/null >/dev/null 2>&1 &"), "done");
  const { operationId } = await box.pi().call("pions_delegate", { task });
  expect(isRunning(box.read("service-pid"))).toBe(false);
  expect(box.record(operationId, "ended").stop.leftRunning.map(({ name }) => name)).toEqual(["tail"]);
});

test("an exit action runs only where `extensions` names it, and never in a draft", async () => {
  const committer = example("auto-commit-on-exit.ts");
  const box = await sandbox({ settings: { extensions: [committer, fixture("permission.js")] } });
  box.write(join(box.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
  box.write("half-done.txt", "half");
  const commits = () => Number(box.git("rev-list", "--all", "--count"));
  const pi = box.pi();
  await pi.call("pions_delegate", { task: "t" });
  expect(commits()).toBe(0);

  box.config({ extensions: [committer] });
  expect((await pi.call("pions_delegate", { task: "forbidden" }, { writingMs: 2500 })).isError).toBe(true);
  await expect.poll(() => box.processes().length).toBe(1);
  expect(commits()).toBe(0);
  await pi.call("pions_delegate", { task: "t" });
  expect(commits()).toBe(1);
});

test("`extensions` picks whose tools are offered, and only `skipExtensions` unloads", async () => {
  const extensions = [GATE, fixture("provider.js"), fixture("permission.js")];
  const box = await sandbox({ settings: { extensions } });
  box.profile("careful", "excludeTools: write");
  const workerOf = async (pi, profile) => {
    const { operationId } = await pi.call("pions_delegate", { task: "t", profile });
    const { extensions: loaded, offeredTools } = box.record(operationId, "requested").resolved;
    const files = loaded.filter((path) => path.startsWith("/"));
    return { files, added: offeredTools.filter((name) => ["lookup", "in_turn"].includes(name)) };
  };
  const env = { MODEL_URL: box.model.url };
  const pi = box.pi({ env });
  expect(await workerOf(pi)).toEqual({ files: extensions, added: ["lookup", "in_turn"] });
  expect(await workerOf(pi, "careful")).toEqual({ files: extensions, added: [] });
  box.config({ extensions: [fixture("provider.js")] });
  expect(await workerOf(pi)).toEqual({ files: extensions, added: ["lookup"] });
  box.userConfig({ skipExtensions: "*" });
  expect(await workerOf(box.pi({ env }))).toEqual({ files: [fixture("provider.js")], added: ["lookup"] });
});

test("a model from an extension and a virtual model work with no configuration", async () => {
  const box = await sandbox({ settings: { extensions: [fixture("provider.js"), fixture("router.js")] } });
  for (const model of ["plugged/p", "scripted/auto"]) {
    const pi = box.pi({ args: ["--model", model], env: { MODEL_URL: box.model.url } });
    expect((await pi.call("pions_delegate", { task: "t" })).text).toBe("answer: t");
  }
  expect(box.model.workerRequests.map(({ body }) => body.model)).toEqual(["p", "b"]);
});

test("a worker starts only the MCP servers whose tools it is offered, and stops them", async () => {
  const box = await sandbox();
  const starts = box.write(join(box.root, "starts"), "");
  const server = (name) => ({ command: process.execPath, args: [fixture("mcp-server.js"), name, starts] });
  box.write(join(box.agent, "mcp.json"), { mcpServers: { one: server("one"), two: server("two") } });
  box.profile("first", "tools: codemode, mcp__one__*");
  box.profile("none", "tools: read");
  const inWorkers = () =>
    readFileSync(starts, "utf8")
      .split("\n")
      .map((line) => line.split(" "))
      .filter(([, by]) => by === "worker");
  const pi = box.pi();
  await pi.call("pions_delegate", { task: "t", profile: "none" });
  expect(inWorkers()).toEqual([]);

  const task = box.model.script("ping", call("codemode", { code: "return await tools.mcp__one__ping({});" }), echoLast);
  const reply = await pi.call("pions_delegate", { task, profile: "first" });
  expect(reply.text).toContain("pong from one");
  expect(reply.all).not.toContain("Left running");
  expect(inWorkers().map(([name, , pid]) => [name, isRunning(pid)])).toEqual([["one", false]]);
});

test("a worker's start makes no request, and its commands see the caller's environment", async () => {
  const box = await sandbox({ settings: { packages: [ROOT, "npm:gadget"] } });
  const manifest = { name: "gadget", version: "1.0.0", pi: { extensions: ["index.js"] } };
  box.write(join(box.agent, "npm/node_modules/gadget/package.json"), manifest);
  box.write(join(box.agent, "npm/node_modules/gadget/index.js"), "export default () => {};");
  box.config({ extensions: ["npm:gadget"] });
  const task = box.model.script(
    "t",
    bash("sleep 1; env | grep -E '^(PI_OFF|PI_SKIP|PIONS_INH)' || echo clean"),
    echoLast,
  );
  const { stdout } = await box.run([PI, "-p", box.model.script("go", call("pions_delegate", { task }), echoLast)]);
  expect(stdout).toMatch(/^clean/);
  expect(box.outside.requests).toEqual([]);

  box.terminal([PI]);
  await expect.poll(() => box.outside.requests.length).toBeGreaterThan(0);
});

test("known secrets are masked in errors, last output, notices and watch logs, and a result stays exact", async () => {
  const [key, token] = ["sk-scripted-0123456789", "tok_9f8e7d6c5b4a"];
  const box = await sandbox({ apiKey: key });
  const pi = box.pi({ env: { DEPLOY_TOKEN: token } });
  const rejected = await pi.call("pions_delegate", {
    task: box.model.script("t", { status: 401, error: `Bad key ${key}` }),
  });
  expect(rejected.text).toContain("Bad key [masked]");

  const check = box.write("check.sh", 'set -x; test "$DEPLOY_TOKEN" = ""');
  await pi.call("pions_watch", {
    action: "start",
    name: "w",
    purpose: "p",
    mode: "once",
    command: "sh",
    args: [check],
    intervalSeconds: 1,
  });
  const watchLog = () =>
    below(join(box.repo, ".pi/logs/monitor"))
      .filter((path) => path.endsWith(".jsonl"))
      .map((path) => readFileSync(path, "utf8"))
      .join("");
  await expect.poll(() => watchLog().match(/\[masked\]/g)?.length).toBe(2);

  const broken = box.pi({ args: ["-e", fixture("breaks-start.js")], env: { LICENCE_KEY: token } });
  const exited = await broken.call("pions_delegate", { task: "t" });
  expect(exited.text).toMatch(/breaks-start.js.*"skipExtensions".*missing\[masked\]/s);
  await box.awaitRecord(exited.operationId, "cleaned");
  const files = below(box.store.path).filter((path) => /\.jsonl?$|output$/.test(path));
  expect(files.map((path) => readFileSync(path, "utf8")).join("") + watchLog()).not.toMatch(
    new RegExp(`${key}|${token}`),
  );

  const id = await pi.background(box.model.script("tell", `It is ${token}.`));
  await expect.poll(async () => (await pi.notices()).at(-1)?.content).toContain("It is [masked].");
  expect((await box.cli("result", id)).stdout).toBe(`It is ${token}.`);
});

test("the doctor shows what workers load and are offered", async () => {
  const box = await sandbox();
  const report = await box.pi({ args: ["--exclude-tools", "write"] }).command("/pions doctor");
  expect(report).toContain(`load ${GATE}`);
  expect(report).toMatch(/are offered read, edit, bash, grep, find, ls\n.*lack write/);
});

test("a linked worktree's own .pions.json applies there", async () => {
  const box = await sandbox();
  box.git("commit", "--allow-empty", "-m", "first");
  const linked = join(box.root, "linked");
  box.git("worktree", "add", "--quiet", linked);
  box.write(join(linked, ".pions.json"), { model: { provider: "scripted", id: "b" } });
  await box.pi({ cwd: linked }).call("pions_delegate", { task: "t" });
  expect(existsSync(join(box.repo, ".pions.json"))).toBe(false);
  expect(box.model.workerRequests[0].body.model).toBe("b");
});
