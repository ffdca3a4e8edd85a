import { spawn } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { killEscaped } from "../../src/guards/overdue-shell.ts";
import { daemonKind } from "../../src/process/daemon-kinds.ts";
import { findDescendants, MARKER, surveyDescendants } from "../../src/process/descendants.ts";
import { probe } from "../../src/process/identity.ts";
import { setSharedApart } from "../../src/process/shared-daemons.ts";
import { stopDescendants } from "../../src/process/stop.ts";
import { psTable } from "../../src/process/table.ts";
import { freePort, hasLimitMark, lacks, locate, namesOf, standInWorker } from "./stand-in-worker.js";

const SLEEPER = "sh -c 'echo $$ >pid; exec sleep 60'";
const TMUX = 'tmux -S "$PWD/tmux" -f /dev/null';
const isLinux = process.platform === "linux";

describe.skipIf(lacks("tmux"))("a tmux server that the worker started", () => {
  /** The person opens a session on the worker's server, and runs `script` in it. */
  async function withPersonsSession(script) {
    const worker = standInWorker();
    await worker.run(`${TMUX} new -d -s worker sleep 60`);
    writeFileSync(`${worker.folder}/work.sh`, script);
    worker.runAsPerson(`${TMUX} new -d -s person sh work.sh`);
    return { worker, work: await worker.processIn("pid") };
  }

  test("is spared and named, with the person's session, while the rest is stopped", async () => {
    const { worker, work } = await withPersonsSession(SLEEPER);
    await worker.run("tail -f /dev/null &");
    await expect.poll(async () => namesOf(await findDescendants(worker.mark, []))).toEqual(["tail"]);
    expect(await stopDescendants(worker.mark, [])).toMatchObject({
      stopped: [{ name: "tail" }],
      spared: [{ name: expect.stringContaining("tmux") }],
      survivors: [],
    });
    expect(probe(work)).toBe("alive");
  });

  test.runIf(isLinux).each([
    ["left its session", `setsid -f ${SLEEPER}; sleep 60`],
    ["cleared its environment", `(env -i /bin/${SLEEPER} &); sleep 60`],
  ])("protects the person's orphan that %s", async (_case, script) => {
    const { worker, work } = await withPersonsSession(script);
    await stopDescendants(worker.mark, []);
    expect(probe(work)).toBe("alive");
  });

  test("is left alone by a shell timeout's sweep, with the person's pipeline", async () => {
    const sinceMs = Date.now();
    const { worker, work } = await withPersonsSession(`(${SLEEPER} | cat &); sleep 60`);
    vi.stubEnv(MARKER, worker.mark);
    onTestFinished(() => vi.unstubAllEnvs());
    expect(killEscaped(sinceMs)).toBe(0);
    expect(probe(work)).toBe("alive");
  });

  test("is known by name in the `ps` table", async () => {
    const { worker, work } = await withPersonsSession(`exec ${SLEEPER}`);
    const [server] = (await surveyDescendants(worker.mark, [])).spared;
    const entries = [server, work].map(({ pid }) => psTable.entry(pid));
    // Only the `ps` of macOS shows environments.
    const table = isLinux ? { ...psTable, variable: () => () => undefined } : psTable;
    expect(setSharedApart(entries, table)).toMatchObject({ own: [], spared: [{ pid: server.pid }] });
  });
});

for (const [program, title, script] of [
  ["screen", "screen", `mkdir -m 700 s; SCREENDIR="$PWD/s" screen -dm ${SLEEPER}`],
  ["dtach", "dtach", `dtach -n socket ${SLEEPER}`],
  ["dtach", "a terminal server of unknown name", `cp "$(command -v dtach)" keeper; ./keeper -n socket ${SLEEPER}`],
]) {
  test.skipIf(lacks(program) || !hasLimitMark)(`${title} is spared with what runs in it`, async () => {
    const worker = standInWorker();
    await worker.run(script);
    const work = await worker.processIn("pid");
    const { spared } = await stopDescendants(worker.mark, []);
    expect(spared).toHaveLength(1);
    expect(probe(work)).toBe("alive");
  });
}

for (const [program, title, script] of [
  ["script", "script", "sleep 60 | script -qc 'sh work.sh' /dev/null; true"],
  ["script", "script, orphaned", "(sleep 60 | script -qc 'sh work.sh' /dev/null &)"],
  ["expect", "expect", "expect -c 'spawn sh work.sh; sleep 60'; true"],
  ["dtach", "terminal server in the foreground", "dtach -N socket sh work.sh; true"],
]) {
  test.skipIf(lacks(program) || !isLinux)(`the worker's own ${title} is stopped`, async () => {
    const worker = standInWorker();
    writeFileSync(`${worker.folder}/work.sh`, SLEEPER);
    worker.start(script);
    const work = await worker.processIn("pid");
    const stop = await stopDescendants(worker.mark, []);
    expect(stop).toMatchObject({ spared: [], survivors: [] });
    expect(namesOf(stop.stopped)).toContain(program);
    expect(probe(work)).toBe("gone");
  });
}

// Root's sshd needs a folder that its service makes at boot.
const canRunSshd = !lacks("ssh", "sshd", "ssh-keygen") && (process.getuid() !== 0 || existsSync("/run/sshd"));

describe.runIf(canRunSshd && hasLimitMark)("against a loopback sshd", () => {
  async function withServer() {
    const worker = standInWorker();
    const { folder } = worker;
    const port = await freePort();
    worker.runAsPerson("ssh-keygen -q -t ed25519 -N '' -f key");
    const server = [`ListenAddress 127.0.0.1:${port}`, `HostKey ${folder}/key`, `AuthorizedKeysFile ${folder}/key.pub`];
    writeFileSync(`${folder}/sshd.conf`, [...server, "StrictModes no", `PidFile ${folder}/sshd.pid`].join("\n"));
    const client = ["HostName 127.0.0.1", `Port ${port}`, `IdentityFile ${folder}/key`, "BatchMode yes"];
    const trust = [`UserKnownHostsFile ${folder}/hosts`, "StrictHostKeyChecking accept-new", "LogLevel error"];
    writeFileSync(`${folder}/ssh.conf`, [...client, ...trust].join("\n"));
    const sshd = spawn(locate("sshd"), ["-D", "-f", `${folder}/sshd.conf`], { stdio: "ignore" });
    onTestFinished(() => sshd.kill());
    await worker.processIn("sshd.pid");
    return worker;
  }

  test.each([
    ["ControlPersist", "-o ControlMaster=auto -o ControlPersist=60 here true"],
    ["-f", "-o ControlMaster=auto -fN here"],
    ["a proxy", "-o 'ProxyCommand=ssh -F ssh.conf -W %h:%p here' -o ControlMaster=auto -o ControlPersist=60 here true"],
  ])("an SSH master with %s is spared, and still serves", async (_case, options) => {
    const worker = await withServer();
    await worker.run(`ssh -F ssh.conf -S "$PWD/master" ${options}`);
    const stop = await stopDescendants(worker.mark, []);
    expect(stop).toMatchObject({ spared: [{ name: "ssh" }], stopped: [] });
    expect(worker.runAsPerson('ssh -F ssh.conf -o ProxyCommand=false -S "$PWD/master" here echo hi')).toBe("hi\n");
  });

  test("the worker's own client of a spared master is stopped", async () => {
    const worker = await withServer();
    const ssh = 'ssh -F ssh.conf -S "$PWD/master"';
    await worker.run(`${ssh} -MfN here; (sleep 60 | ${ssh} here "echo 1 >$PWD/began; cat" &)`);
    await worker.processIn("began");
    const { spared, stopped } = await stopDescendants(worker.mark, []);
    expect(namesOf(spared)).toEqual(["ssh"]);
    expect(namesOf(stopped)).toEqual(["sleep", "ssh"]);
  });

  test("an ssh in the background that is no master is stopped", async () => {
    const worker = await withServer();
    await worker.run("ssh -F ssh.conf -fN here");
    expect(await stopDescendants(worker.mark, [])).toMatchObject({ spared: [], stopped: [{ name: "ssh" }] });
  });
});

test.skipIf(lacks("sccache"))("the sccache server is spared", async () => {
  const worker = standInWorker();
  await worker.run(`SCCACHE_SERVER_PORT=${await freePort()} sccache --start-server`);
  expect(await stopDescendants(worker.mark, [])).toMatchObject({ spared: [{ name: "sccache" }], survivors: [] });
});

// On macOS watchman would install itself with launchd.
test.skipIf(lacks("watchman") || !isLinux)("the watchman server is spared", async () => {
  const worker = standInWorker();
  const files = ["sockname", "logfile", "statefile", "pidfile"].map((name) => `--${name}="$PWD/${name}"`);
  await worker.run(`watchman ${files.join(" ")} watch-list`);
  expect(await stopDescendants(worker.mark, [])).toMatchObject({ spared: [{ name: "watchman" }], survivors: [] });
});

test.each([
  ["java", "/jdk/bin/java -cp launcher.jar org.gradle.launcher.daemon.bootstrap.GradleDaemon 8.5", "build"],
  ["java", "bazel(shop) -Xverify:none -jar /cache/install/1/A-server.jar --max_idle_secs=10800", "build"],
  ["turbo", "/shop/node_modules/turbo-linux-64/bin/turbo --skip-infer daemon", "build"],
  ["MainThread", "/usr/bin/node /shop/node_modules/nx/src/daemon/server/start.js", "build"],
  ["java", "java -cp gradle-wrapper.jar org.gradle.wrapper.GradleWrapperMain build", undefined],
  ["turbo", "turbo run dev", undefined],
  ["sccache", "sccache rustc --crate-name sccache", undefined],
  ["grep", "grep -r org.gradle.launcher.daemon.bootstrap.GradleDaemon", undefined],
])("%s as `%s` is a daemon of kind %s", (name, commandLine, kind) => {
  expect(daemonKind({ pid: 0, name, commandLine, isDetached: false }, psTable)).toBe(kind);
});
