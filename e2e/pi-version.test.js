// PIONS_OTHER_PI names the package folder of another Pi, which is how the minimum version is found.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MINIMUM_PI_VERSION } from "../src/pi/version.ts";
import { RpcPi } from "./support/rpc.js";
import { bash, call, fixture, PI, ROOT, sandbox } from "./support/test.js";

const OWN_PI = join(ROOT, "node_modules/@earendil-works/pi-coding-agent");
const echoLast = ({ last }) => last;

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

function startPi(box) {
  const folder = process.env.PIONS_OTHER_PI ?? OWN_PI;
  const command = join(folder, manifestOf(folder).bin.pi);
  return new RpcPi(box.model, [command, "--mode", "rpc"], { cwd: box.repo, env: box.env });
}

test("a gate's dialog reaches the caller, and a follow-up continues the thread", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = startPi(box);
  pi.answerDialogs(() => ({ value: "No" }));
  const first = await pi.call("pions_delegate", { task: box.model.script("a", bash("rm -rf scratch"), echoLast) });
  expect(first.text).toBe("Blocked by user");
  const { operationId } = await pi.call("pions_send", { operationId: first.operationId, message: "again" });
  expect((await box.awaitRecord(operationId, "ended")).state).toBe("completed");
});

test("a worker reaches the MCP tools that it is offered", async () => {
  const box = await sandbox();
  const starts = box.write(join(box.root, "starts"), "");
  const server = (name) => ({ command: process.execPath, args: [fixture("mcp-server.js"), name, starts] });
  box.write(join(box.agent, "mcp.json"), { mcpServers: { one: server("one"), two: server("two") } });
  box.profile("first", "tools: codemode, mcp__one__*");
  const task = box.model.script("ping", call("codemode", { code: "return await tools.mcp__one__ping({});" }), echoLast);
  expect((await startPi(box).call("pions_delegate", { task, profile: "first" })).text).toContain("pong from one");
});

/** Pi reads its version from the package folder that this variable names. */
function passingFor(box, version) {
  const folder = join(box.root, "old-pi");
  box.write(join(folder, "package.json"), { ...manifestOf(OWN_PI), version });
  symlinkSync(join(OWN_PI, "dist"), join(folder, "dist"));
  return { PI_PACKAGE_DIR: folder };
}

test("a Pi that is too old is refused by name, and goes on without Pions", async () => {
  const box = await sandbox();
  expect(await box.run([PI, "-p", "hello"], { env: passingFor(box, "1.9.1") })).toEqual({
    code: 0,
    stdout: "ok\n",
    stderr: expect.stringMatching(`^Pions needs Pi ${MINIMUM_PI_VERSION} or later, and this is Pi 1.9.1. Run .*\n$`),
  });
});

test("the minimum version itself is not refused", async () => {
  const box = await sandbox();
  const { stderr } = await box.run([PI, "-p", "hello"], { env: passingFor(box, MINIMUM_PI_VERSION) });
  expect(stderr).toBe("");
});
