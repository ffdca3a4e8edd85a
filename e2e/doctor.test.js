import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { herdrSocket } from "../src/hosts/herdr/api.ts";
import { findOnPath } from "../src/process/programs.ts";
import { HERDRS, Herdr } from "./support/herdr.js";
import { installCopy } from "./support/package-copy.js";
import { CLI, sandbox } from "./support/test.js";
import { Tmux } from "./support/tmux.js";

const SEGFAULT = () => 'process.kill(process.pid, "SIGSEGV");';

async function findingOf(box, check, { env, command = CLI } = {}) {
  const { stdout } = await box.run([command, "doctor", "--json"], { env });
  return JSON.parse(stdout).findings.find((finding) => finding.check === check);
}

test("the doctor starts an embedded terminal, and leaves no process and no file", async () => {
  const box = await sandbox();
  const temporary = join(box.root, "tmp");
  mkdirSync(temporary);
  const host = await findingOf(box, "Host", { env: { TMPDIR: temporary } });
  expect(host).toMatchObject({ level: "ok", detail: expect.stringMatching(/embedded.*trial terminal started/) });
  expect(box.processes()).toEqual([]);
  expect(readdirSync(temporary)).toEqual([]);
  expect(existsSync(box.state)).toBe(false);
});

test.runIf(findOnPath("tmux"))("the doctor starts a terminal in tmux, and leaves no window", async () => {
  const box = await sandbox();
  const tmux = new Tmux(box);
  const host = await findingOf(box, "Host", { env: tmux.paneEnv });
  expect(host).toMatchObject({ level: "ok", detail: expect.stringMatching(/tmux.*trial terminal started/) });
  await expect.poll(() => tmux.names()).toEqual(["mine"]);
});

describe.each(HERDRS)("$name", (server) => {
  test("the doctor starts a terminal, and leaves no workspace", async () => {
    const box = await sandbox();
    const herdr = await Herdr.start(box, server);
    const host = await findingOf(box, "Host", { env: herdr.paneEnv });
    expect(host).toMatchObject({ level: "ok", detail: expect.stringMatching(/Herdr.*trial terminal started/) });
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
  });

  test("the doctor finds a launcher that cannot start, though Herdr answers", async () => {
    const box = await sandbox();
    const { command, editBundle } = installCopy(box);
    editBundle("herdr-start.cjs", SEGFAULT);
    const herdr = await Herdr.start(box, server);
    const host = await findingOf(box, "Host", { env: herdr.paneEnv, command });
    expect(host).toMatchObject({ level: "problem", detail: expect.stringContaining("status 139") });
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
  });

  test("outside a pane, a worker goes to the session that HERDR_SESSION names", async () => {
    const box = await sandbox({ config: { host: "herdr" } });
    const herdr = await Herdr.start(box, server);
    mkdirSync(join(box.home, ".config/herdr/sessions/work"), { recursive: true });
    symlinkSync(herdr.socket, join(box.home, ".config/herdr/sessions/work/herdr.sock"));
    const reply = await box.pi({ env: { HERDR_SESSION: "work" } }).call("pions_delegate", { task: "t" });
    expect(reply.state).toBe("completed");
  });
});

test.each([
  [{ HERDR_SESSION: "work" }, "/config/herdr/sessions/work/herdr.sock"],
  [{ HERDR_SESSION: "default" }, "/config/herdr/herdr.sock"],
  [{ HERDR_SESSION: ".." }, "/config/herdr/herdr.sock"],
  [{ HERDR_SESSION: "work", HERDR_SOCKET_PATH: "/named.sock" }, "/named.sock"],
])("with %j, Herdr's socket is %s", (environment, socket) => {
  expect(herdrSocket({ XDG_CONFIG_HOME: "/config", ...environment })).toBe(socket);
});

test("a launcher that dies by a signal fails its delegation at once, with the cause", async () => {
  const box = await sandbox();
  installCopy(box).editBundle("terminal.cjs", SEGFAULT);
  const reply = await box.pi().call("pions_delegate", { task: "t" });
  expect(reply).toMatchObject({ error: "worker_exited", text: expect.stringMatching(/killed by SIGSEGV.*musl/) });
});

test("the doctor names the signal that killed a launcher", async () => {
  const box = await sandbox();
  const { command, editBundle } = installCopy(box);
  editBundle("terminal.cjs", SEGFAULT);
  const host = await findingOf(box, "Host", { command });
  expect(host).toMatchObject({ level: "problem", detail: expect.stringMatching(/killed by SIGSEGV.*musl/) });
});

test("the doctor says when node-pty does not load", async () => {
  const box = await sandbox();
  const { command, folder } = installCopy(box);
  for (const name of ["prebuilds", "build"]) rmSync(join(folder, "dist", name), { recursive: true, force: true });
  const host = await findingOf(box, "Host", { command });
  expect(host).toMatchObject({ level: "problem", detail: expect.stringContaining("Failed to load native module") });
});

test("the doctor's command puts `pions` on the PATH of a fresh home", async () => {
  const box = await sandbox();
  const { fix } = await findingOf(box, "Command");
  const [, advised] = fix.split("`");
  const printed = execFileSync("/bin/sh", ["-c", `${advised} && pions --version`], { env: box.env, encoding: "utf8" });
  expect(printed).toMatch(/^\d+\.\d+\.\d+/);
});
