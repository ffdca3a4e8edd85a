import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { MARKER } from "../../src/process/descendants.ts";
import { identityOf, identityOfEntry, signal } from "../../src/process/identity.ts";
import { limitFor, withLimitMark } from "../../src/process/limit-mark.ts";
import { processTable } from "../../src/process/table.ts";

const PATH = `${process.env.PATH}:/usr/sbin`;

export const hasLimitMark = withLimitMark(["true"], "trial").length > 1;

export function locate(program) {
  return PATH.split(":")
    .map((folder) => join(folder, program))
    .find((path) => existsSync(path));
}

export const lacks = (...programs) => !programs.every(locate);
export const namesOf = (processes) => processes.map(({ name }) => name).sort();

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  server.close();
  return port;
}

/** A private folder, and shells in it that carry one operation's marks. What has those marks ends with the test. */
export function standInWorker() {
  const mark = randomUUID();
  // A socket's path must be short.
  const folder = mkdtempSync("/tmp/pions-stop-");
  const env = { PATH, HOME: folder, TMPDIR: folder, SHELL: "/bin/sh", TERM: "xterm" };
  onTestFinished(() => {
    const markOf = processTable.variable(MARKER);
    const isMarked = ({ pid }) => markOf(pid) === mark || processTable.lockLimit(pid) === limitFor(mark);
    for (const entry of processTable.entries().filter(isMarked)) signal(identityOfEntry(entry), "SIGKILL");
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  });

  const start = (script, stdio = "ignore") => {
    const [program, ...args] = withLimitMark(["/bin/sh", "-c", script], mark);
    return spawn(program, args, { cwd: folder, env: { ...env, [MARKER]: mark }, detached: true, stdio });
  };
  const read = (file) => readFileSync(join(folder, file), "utf8");
  return {
    mark,
    folder,
    start,
    read,
    async run(script) {
      const [status] = await once(start(`exec 2>>errors; ${script}`), "exit");
      expect(status, read("errors")).toBe(0);
    },
    /** Runs a script with none of the worker's marks. */
    runAsPerson: (script) => execFileSync("/bin/sh", ["-c", script], { cwd: folder, env, encoding: "utf8" }),
    async processIn(pidFile) {
      await expect.poll(() => read(pidFile)).toMatch(/\d/);
      return identityOf(Number(read(pidFile)));
    },
  };
}
