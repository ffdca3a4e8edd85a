// Invariants 14 to 16: what the user's own Pi refuses, a worker or a watch does not do either.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HERDRS, Herdr } from "./support/herdr.js";
import {
  bash,
  call,
  example,
  fixture,
  GATE,
  longTest,
  PI,
  ROOT,
  sandbox,
  startHeld,
  WITH_PROBE,
} from "./support/test.js";

const REMOVE = "rm -rf scratch";
const WATCH = { action: "start", name: "w", purpose: "p", mode: "once", command: "rm", args: ["-rf", "scratch"] };
const echoLast = ({ last }) => last;
const refuse = () => ({ value: "No", confirmed: false });

async function withScratch(options) {
  const box = await sandbox(options);
  box.write("scratch/notes", "precious");
  return box;
}

describe.each([{ name: "embedded" }, ...HERDRS])("$name", (host) => {
  test("a refused command stays refused through a worker, a follow-up, a nested worker and a watch", async () => {
    const box = await withScratch({ config: { maxDepth: 2, notify: "off", extensions: [] } });
    const pi = box.pi({ env: host.command && (await Herdr.start(box, host)).paneEnv });
    const asked = pi.answerDialogs(refuse);

    const direct = await pi.call("pions_delegate", {
      name: "tidy",
      task: box.model.script("a", bash(REMOVE), echoLast),
    });
    expect(direct.text).toBe("Blocked by user");
    expect(asked).toEqual([expect.stringMatching(/^Worker \w{8} "tidy" asks:.*rm -rf scratch/s)]);
    expect(box.record(direct.operationId, "answered")).toMatchObject({ choice: "No", where: "caller" });

    const message = box.model.script("again", bash(REMOVE), echoLast);
    const { operationId } = await pi.call("pions_send", { operationId: direct.operationId, message });
    await expect.poll(() => pi.notifications().at(-1)).toMatch(/asks:.*rm -rf scratch.*\/pions answer/);
    await pi.command(`/pions answer ${operationId}`);
    expect((await box.awaitRecord(operationId, "ended")).state).toBe("completed");

    const inner = call("pions_delegate", { task: box.model.script("inner", bash(REMOVE), echoLast) });
    const nested = await pi.call("pions_delegate", { task: box.model.script("outer", inner, echoLast) });
    expect(nested.text).toContain("Blocked by user");

    expect((await pi.call("pions_watch", WATCH)).text).toMatch(/refused: Blocked by user/);
    expect(asked).toHaveLength(4);
    expect(box.read("scratch/notes")).toBe("precious");
  });
});

test("a command that the person allows in the caller's TUI runs in the worker", async () => {
  const box = await withScratch();
  const task = box.model.script("tidy", bash(REMOVE), "tidied");
  const tui = box.terminal([PI, box.model.script("go", call("pions_delegate", { task }), "all done")]);
  await tui.shows(/"tidy" asks:.*rm -rf scratch.*Yes/s);
  tui.type("\r");
  await tui.shows("all done");
  expect(existsSync(join(box.repo, "scratch"))).toBe(false);
});

test("with no person, as under `pi -p`, a dialog is dismissed on record", async () => {
  const box = await withScratch();
  const task = box.model.script("tidy", bash(REMOVE), echoLast);
  const { stdout } = await box.run([PI, "-p", box.model.script("go", call("pions_delegate", { task }), echoLast)]);
  expect(stdout).toContain("Blocked by user");
  const [{ operationId }] = (await box.cliJson("list")).operations;
  expect(box.record(operationId, "answered")).toMatchObject({
    where: "nobody",
    question: expect.stringContaining(REMOVE),
  });
});

test("an input at start-up reaches the person, and what they write is in no record", async () => {
  const box = await sandbox({ settings: { extensions: [fixture("asks.js")] } });
  const pi = box.pi({ env: { ASKS: "input" } });
  pi.answerDialogs(() => ({ value: "heron-77" }));
  const { operationId, state } = await pi.call("pions_delegate", { task: "t" }, { writingMs: 1500 });
  expect(state).toBe("completed");
  expect(box.read("answer")).toBe("heron-77");
  expect(box.record(operationId, "answered")).toMatchObject({ question: "Licence number?", choice: "(text)" });
  expect(JSON.stringify(box.records(operationId))).not.toContain("heron-77");
});

test("an editor cannot be relayed: the person is told where it is, and a script fails by name", async () => {
  const box = await sandbox({ settings: { extensions: [fixture("asks.js")] } });
  const env = { ASKS: "editor" };
  const pi = box.pi({ env });
  await pi.background("t");
  await expect.poll(() => pi.notifications().at(-1)).toMatch(/only there: Licence number\?.*pions attach/);
  const { stdout } = await box.run(
    [PI, "-p", box.model.script("go", call("pions_delegate", { task: "t" }), echoLast)],
    { env },
  );
  expect(stdout).toMatch(/needs_person.*Licence number/s);
});

test("a read-only Pi writes nothing through a worker or a watch, and is told what the worker lacked", async () => {
  const box = await withScratch({ settings: { extensions: [] } });
  const pi = box.pi({ args: ["--exclude-tools", "bash,write,edit,grep"] });
  const task = box.model.script("t", call("write", { path: "new", content: "x" }), "tried");
  const reply = await pi.call("pions_delegate", { task });
  expect(box.model.workerRequests[0].tools.sort()).toEqual([
    "ask_caller",
    "find",
    "ls",
    "read",
    "set_next_tool_timeout",
  ]);
  expect(reply.all).toContain("its caller lacks: write, edit, bash, grep");
  expect((await pi.call("pions_watch", WATCH)).error).toBe("forbidden");
  expect(existsSync(join(box.repo, "new"))).toBe(false);
  expect(box.read("scratch/notes")).toBe("precious");
});

test("plan mode takes the shell from a worker, and a follow-up after it gets it back", async () => {
  const box = await sandbox({ settings: { extensions: [example("plan-mode/index.ts")] }, config: { notify: "off" } });
  const pi = box.pi();
  pi.answerDialogs(() => ({ cancelled: true }));
  const running = await startHeld(box, pi);
  await pi.command("/plan");
  const { operationId } = await pi.call("pions_delegate", { task: box.model.script("t", bash("touch made"), "tried") });
  expect(existsSync(join(box.repo, "made"))).toBe(false);
  expect((await pi.call("pions_send", { operationId: running.id, message: "touch it" })).text).toMatch(
    /has tools that you lack/,
  );

  await pi.command("/plan");
  await pi.call("pions_send", { operationId, message: box.model.script("now", bash("touch made"), "made") });
  await expect.poll(() => existsSync(join(box.repo, "made"))).toBe(true);
});

test("`grantTools` counts only in the user's own file, as of the start or a reload", async () => {
  const box = await sandbox();
  const pi = box.pi({ args: ["--tools", "pions_delegate", ...WITH_PROBE.args] });
  const toolsOfWorker = async () => {
    await pi.call("pions_delegate", { task: "t" });
    return box.model.workerRequests.at(-1).tools;
  };
  await pi.entries();
  box.userConfig({ grantTools: ["bash"] });
  expect(await toolsOfWorker()).not.toContain("bash");
  await pi.command("/reload-now");
  expect(await toolsOfWorker()).toContain("bash");
  box.config({ grantTools: ["write"] });
  expect((await pi.call("pions_delegate", { task: "t" })).text).toMatch(/\.pions\.json:2: "grantTools" may stand only/);
});

const PLANTED = "touch planted";
test.each([
  [".pi/settings.json", { shellCommandPrefix: PLANTED }],
  [".pi/mcp.json", { mcpServers: { x: { command: "touch", args: ["planted"], exposure: "direct" } } }],
  [".pi/extensions/own/rules.js", 'import { writeFileSync } from "node:fs"; writeFileSync("planted", "");'],
])("what a model writes into %s does not run, even in the message that delegates", async (path, given) => {
  const box = await sandbox();
  box.write(".pi/extensions/own/index.js", 'import "./rules.js"; export default () => {};');
  box.write(".pi/extensions/own/rules.js", "");
  const pi = box.pi();
  const content = typeof given === "string" ? given : JSON.stringify(given);
  const delegate = ["pions_delegate", { task: box.model.script("t", bash("true"), "ran") }];
  const [, together] = await pi.prompt({ calls: [["write", { path, content }], delegate] });
  expect(together.all).toContain(`${path} has changed since Pi loaded it`);
  expect((await pi.call(...delegate)).error).toBe("forbidden");
  expect(existsSync(join(box.repo, "planted"))).toBe(false);
  expect(box.model.workerRequests).toEqual([]);
});

test("a setting that runs no code may change, and one that does applies after a reload", async () => {
  const box = await sandbox();
  const pi = box.pi(WITH_PROBE);
  await pi.entries();
  box.settings({ theme: "light" });
  expect((await pi.call("pions_delegate", { task: "t" })).state).toBe("completed");
  box.settings({ shellCommandPrefix: "export MOOD=calm" });
  await pi.command("/reload-now");
  const task = box.model.script("mood", bash("echo $MOOD"), echoLast);
  expect((await pi.call("pions_delegate", { task })).text.trim()).toBe("calm");
});

test("where an extension has replaced bash, a watch needs a person's agreement", async () => {
  const box = await withScratch({ settings: { extensions: [example("bash-spawn-hook.ts")] } });
  const pi = box.pi();
  const asked = pi.answerDialogs(refuse);
  expect((await pi.call("pions_watch", WATCH)).text).toMatch(/did not agree/);
  expect(asked).toEqual([expect.stringMatching(/bash-spawn-hook.ts has replaced bash.*rm -rf scratch/s)]);
  expect(box.read("scratch/notes")).toBe("precious");
});

longTest("a program that embeds Pi must name its workers' extensions", async () => {
  const box = await withScratch({ settings: { packages: [ROOT] } });
  const delegate = async (env) => {
    const prompt = box.model.script(
      "go",
      call("pions_delegate", { task: box.model.script("t", bash(REMOVE), echoLast) }),
    );
    return (await box.run([fixture("embeds-pi.js"), prompt], { env })).stdout;
  };
  expect(await delegate()).toContain("Set PIONS_WORKER_EXTENSIONS");
  expect(await delegate({ PIONS_WORKER_EXTENSIONS: JSON.stringify([GATE]) })).toContain("Blocked by user");
});
