import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { findDescendants, HELPER_MARK, MARKER } from "../../src/process/descendants.ts";
import { probe } from "../../src/process/identity.ts";
import { limitFor, withLimitMark } from "../../src/process/limit-mark.ts";
import { stopDescendants } from "../../src/process/stop.ts";
import { freePort, hasLimitMark, lacks, namesOf, standInWorker } from "./stand-in-worker.js";

test("an operation's limit is the same for owners of every version", () => {
  expect(limitFor("a")).toBe(String(0x6f63dc4c8601ec8cn));
});

describe.runIf(hasLimitMark)("with the limit mark", () => {
  test("a command gets exactly its environment", () => {
    const env = { "not-a-name": "1", _: "kept", SHLVL: "7", PWD: "/elsewhere", LINES: "a\nb" };
    const [program, ...args] = withLimitMark(["/usr/bin/env", "-0"], "id");
    const pairs = Object.entries(env).map(([name, value]) => `${name}=${value}\0`);
    expect(execFileSync(program, args, { env, encoding: "utf8" })).toBe(pairs.join(""));
  });

  test("a command keeps its pid", () => {
    const [program, ...args] = withLimitMark(["/bin/sh", "-c", "echo $$"], "id");
    const { pid, stdout } = spawnSync(program, args);
    expect(Number(stdout)).toBe(pid);
  });

  test("a command is unchanged under a hard limit that leaves no room for the mark", () => {
    const module = new URL("../../src/process/limit-mark.ts", import.meta.url);
    const script = `import("${module}").then((m) => console.log(m.withLimitMark(["pi", "-p"], "id").join()))`;
    const printed = execFileSync("prlimit", ["--locks=100:100", process.execPath, "-e", script], { encoding: "utf8" });
    expect(printed).toBe("pi,-p\n");
  });

  async function expectStopped(worker, name) {
    const daemon = await worker.processIn("pid");
    const stop = await stopDescendants(worker.mark, []);
    expect(probe(daemon)).toBe("gone");
    expect(stop).toMatchObject({ survivors: [], spared: [] });
    expect(namesOf(stop.stopped)).toContain(name);
  }

  test("a process that shed its group, parent and environment is stopped", async () => {
    const worker = standInWorker();
    await worker.run("env -i setsid -f /bin/sh -c 'echo $$ >pid; exec /bin/sleep 60'");
    await expect.poll(async () => namesOf(await findDescendants(worker.mark, []))).toEqual(["sleep"]);
    await expectStopped(worker, "sleep");
  });

  test.skipIf(lacks("nginx"))("nginx is stopped", async () => {
    const worker = standInWorker();
    writeFileSync(`${worker.folder}/nginx.conf`, "pid pid; error_log log; events {}");
    await worker.run('nginx -p "$PWD" -e log -c nginx.conf');
    await expectStopped(worker, "nginx");
  });

  test.skipIf(lacks("redis-server"))("redis-server --daemonize is stopped", async () => {
    const worker = standInWorker();
    const port = await freePort();
    await worker.run(`redis-server --daemonize yes --bind 127.0.0.1 --port ${port} --unixsocket s --pidfile pid`);
    await expectStopped(worker, "redis-server");
  });

  test.skipIf(lacks("ssh-agent"))("ssh-agent is stopped", async () => {
    const worker = standInWorker();
    await worker.run('eval "$(ssh-agent -s -a "$PWD/agent")"; echo $SSH_AGENT_PID >pid');
    await expectStopped(worker, "ssh-agent");
  });

  test.each([HELPER_MARK, "another-operation"])(
    "a process marked %s is not ours, nor is its child, though both inherited our limit",
    async (other) => {
      const worker = standInWorker();
      await worker.run(`${MARKER}=${other} sh -c 'env -i /bin/sh -c "echo \\$\\$ >pid; exec /bin/sleep 60" & wait' &`);
      await worker.processIn("pid");
      expect(await findDescendants(worker.mark, [])).toEqual([]);
    },
  );
});
