// Work that is sound must outlast outages, full disks, reloads and sleep, and Pions must say truly what went wrong.
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { findOnPath } from "../src/process/programs.ts";
import { processTable } from "../src/process/table.ts";
import { HERDRS, Herdr } from "./support/herdr.js";
import { bash, CLI, call, gate, isAlive, longTest, sandbox, startHeld, WITH_PROBE } from "./support/test.js";

const DOWN = { status: 503, error: "overloaded" };
const isRunning = (pid) => !["Z", undefined].includes(processTable.entry(Number(pid))?.state);
const continuation = (settings) => ({ config: { guards: { continuation: settings } } });

longTest("Retry-After holds back even Pi's own retry, and the wait is shown", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const id = await pi.background(
    box.model.script("t", { status: 429, error: "rate limit", headers: { "retry-after": "3" } }),
  );
  await expect
    .poll(async () => (await pi.call("pions_wait", { timeoutMs: 100 })).text)
    .toMatch(/waiting \S+ for the provider/);
  expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
  const [refused, retried] = box.model.workerRequests;
  expect(retried.atMs - refused.atMs).toBeGreaterThan(3000);
});

test("an outage is waited out with growing pauses, and a cancel does not wait for one", async () => {
  const box = await sandbox({ settings: { retry: { baseDelayMs: 10 } } });
  const pi = box.pi();
  const untilMs = performance.now() + 4000;
  box.model.script("t", ...Array(50).fill(() => (performance.now() < untilMs ? DOWN : "back")));
  expect((await pi.call("pions_delegate", { task: "t" })).text).toBe("back");
  expect(box.model.workerRequests.length).toBeLessThan(14);

  const id = await pi.background(box.model.script("long", { ...DOWN, headers: { "retry-after": "600" } }));
  await expect.poll(async () => (await pi.call("pions_wait", { timeoutMs: 100 })).text).toContain("for the provider");
  await pi.call("pions_cancel", { operationId: id });
  expect(box.record(id, "ended")).toMatchObject({ state: "cancelled" });
  expect(box.record(id, "ended").stop.lastSignal).toBeUndefined();
});

test("a wait that is longer than the whole allowance fails at once, and a follow-up uses the model of now", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const refusal = { status: 429, error: "rate limit", headers: { "retry-after": "7200" } };
  const { operationId, text } = await pi.call("pions_delegate", { task: box.model.script("t", refusal, refusal) });
  expect(text).toMatch(/provider_error.*asks for a wait of 2h0m/s);
  await pi.send("set_model", { provider: "scripted", modelId: "b" });
  const [, reply] = await pi.prompt(
    call("pions_send", { operationId, message: box.model.script("again", "fine") }),
    call("pions_wait"),
  );
  expect(box.model.workerRequests.at(-1).body.model).toBe("b");
  expect(box.record(reply.operationId, "requested").resolved.model.id).toBe("b");
});

longTest("a stream of keep-alives is retried, and a provider that only stalls fails the worker", async () => {
  const box = await sandbox(continuation({ stallMinutes: 0.02, outageMinutes: 0.03 }));
  const pi = box.pi();
  const stall = { stalls: true };
  expect((await pi.call("pions_delegate", { task: box.model.script("once", stall, "through") })).text).toBe("through");
  const reply = await pi.call("pions_delegate", { task: box.model.script("ever", stall, stall, stall) });
  expect(reply.text).toMatch(/provider_error.*no content for 0.02 minutes/s);
});

/** A sandbox whose store is on a small file system of its own, which only root can make. */
async function onSmallDisk({ skip }) {
  const box = await sandbox();
  mkdirSync(box.state);
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs", box.state]).status !== 0)
    skip("cannot mount");
  onTestFinished(() => execFileSync("umount", ["-l", box.state]));
  const filler = join(box.state, "filler");
  const fill = () => expect(() => appendFileSync(filler, Buffer.alloc(2 ** 21))).toThrow("ENOSPC");
  return { box, fill, free: () => rmSync(filler) };
}

test("a disk that is full when the answer comes delays it and does not lose it", async (context) => {
  const { box, fill, free } = await onSmallDisk(context);
  const pi = box.pi();
  const answer = "A long answer. ".repeat(2000);
  const { id, held } = await startHeld(box, pi, { answer });
  fill();
  held.open();
  await expect.poll(async () => (await box.cli("cancel", id)).stderr).toMatch(/ENOSPC|no space/);
  free();
  expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
  expect((await box.cli("result", id)).stdout).toBe(answer);
});

test("a disk that fills in the middle of the work is named as the cause", async (context) => {
  const { box, fill, free } = await onSmallDisk(context);
  const { id, held } = await startHeld(box, box.pi(), { answer: { text: "x".repeat(9000), ...bash("true") } });
  fill();
  held.open();
  await sleep(1500);
  free();
  expect((await box.awaitRecord(id, "ended")).cause).toMatchObject({
    reason: "write_failed",
    message: expect.stringContaining("ENOSPC"),
  });
});

longTest("owners whose writes keep failing back off, and cancel, doctor and list each give the cause", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id, held } = await startHeld(box, pi);
  const folder = box.store.folder(id);
  mkdirSync(`${folder.file("log.jsonl")}.new`);
  await pi.quit();
  held.open();
  await sleep(5000);
  expect(readdirSync(folder.path).filter((name) => name.startsWith("claim-")).length).toBeLessThan(9);
  for (const args of [["cancel", id], ["doctor"], ["list"]]) {
    await expect.poll(async () => Object.values(await box.cli(...args)).join()).toMatch(/cannot be written \(EISDIR/);
  }
  rmSync(`${folder.file("log.jsonl")}.new`, { recursive: true });
  expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
});

test("`maxWorkers` holds across reloads", async () => {
  const box = await sandbox({ config: { maxWorkers: 1, notify: "off" } });
  const pi = box.pi(WITH_PROBE);
  const first = await startHeld(box, pi);
  const ids = [];
  for (const task of ["a", "b", "c"]) {
    await pi.command("/reload-now");
    ids.push(await pi.background(task));
  }
  await pi.quit();
  await box.awaitRecord(ids.at(-1), "adopted");
  first.held.open();
  let freeAt = (await box.awaitRecord(first.id, "ended")).at;
  for (const id of ids) {
    const { at, state } = await box.awaitRecord(id, "ended");
    expect(state).toBe("completed");
    expect(box.record(id, "admitted").at >= freeAt).toBe(true);
    freeAt = at;
  }
});

test.each(HERDRS)("the queue outlasts a restart of Herdr ($name)", async (server) => {
  const box = await sandbox({ config: { maxWorkers: 1, notify: "off" } });
  const herdr = await Herdr.start(box, server);
  const pi = box.pi({ env: herdr.paneEnv });
  const first = await startHeld(box, pi);
  const queued = await pi.background("second");
  await herdr.kill();
  await box.awaitRecord(first.id, "ended");
  await sleep(1500);
  expect(box.record(queued, "admitted")).toBeUndefined();
  await herdr.launch();
  expect((await box.awaitRecord(queued, "ended")).state).toBe("completed");
});

longTest("time for which a worker was suspended counts toward no limit", async () => {
  const box = await sandbox({ config: { limits: { minutes: 0.1 } } });
  const { id, held, placement } = await startHeld(box, box.pi(), { answer: bash("sleep 0.5"), after: ["done"] });
  process.kill(placement.worker.pid, "SIGSTOP");
  await sleep(7000);
  process.kill(placement.worker.pid, "SIGCONT");
  held.open();
  expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
});

test("a worker must read another's change before it writes over it, and the caller hears that both wrote", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const write = (content) => call("write", { path: "notes.md", content });
  const second = await startHeld(box, pi, {
    before: [bash("echo mine > own.txt"), call("write", { path: "own.txt", content: "mine again" })],
    answer: write("second"),
    after: [call("read", { path: "notes.md" }), ({ last }) => write(`${last}, second`), ({ results }) => results[2]],
  });
  const first = await pi.call("pions_delegate", { task: box.model.script("first", write("first"), "written") });
  second.held.open();
  const reply = await pi.call("pions_wait");
  expect(reply.text).toMatch(/notes.md has changed in a way that you have not seen/);
  expect(reply.all).toMatch(new RegExp(`${first.operationId.slice(0, 8)} ran at the same time.*notes.md`, "s"));
  expect(box.read("notes.md")).toBe("first, second");
  expect(box.read("own.txt")).toBe("mine again");
});

test.runIf(findOnPath("tmux") && findOnPath("prlimit"))(
  "a cancel stops a daemon that shed everything, and spares and names a tmux server",
  async () => {
    const box = await sandbox();
    const pi = box.pi();
    const socket = join(box.root, "shared.sock");
    const daemon = "env -i /usr/bin/setsid -f /bin/sh -c 'echo $$ > daemon; exec /bin/sleep 60' >/dev/null 2>&1";
    const { id } = await startHeld(box, pi, {
      before: [bash(`tmux -S ${socket} new -d 'sleep 60'; ${daemon}; sleep 0.3`)],
    });
    const { all } = await pi.call("pions_cancel", { operationId: id });
    expect(all).toMatch(/Stopped with it:\n> sleep.*Spared.*\n> tmux/s);
    expect(isRunning(box.read("daemon"))).toBe(false);
    expect(spawnSync("tmux", ["-S", socket, "has-session"]).status).toBe(0);
  },
);

test("after a compaction the caller still knows of its unfinished work", async () => {
  const box = await sandbox({ settings: { compaction: { keepRecentTokens: 1 } } });
  const pi = box.pi();
  const { id } = await startHeld(box, pi);
  await pi.prompt("Something else.");
  await pi.send("compact");
  await pi.prompt("ok");
  const { users, results } = box.model.parentRequests.at(-1);
  expect(results).toEqual([]);
  expect(users.join()).toContain(id);
});

longTest("damage to a follow-up neither hides the first operation nor passes for completed", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const pi = box.pi();
  const first = await pi.call("pions_delegate", { task: "t" });
  const { operationId } = await pi.call("pions_send", { operationId: first.operationId, message: "more" });
  await box.awaitRecord(operationId, "cleaned");
  const log = box.store.folder(operationId).file("log.jsonl");
  box.write(
    log,
    box
      .records(operationId)
      .map((record) => `${JSON.stringify({ ...record, at: "" })}\n`)
      .join(""),
  );
  expect(await box.cli("show", first.operationId)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Thread\n.*checksum/),
  });
  expect(await box.cliJson("list")).toMatchObject({
    operations: [{ operationId: first.operationId }],
    unreadable: [{ operationId }],
  });
});

test("a store that is deleted under a run gives one clear reply, and the worker stops", async () => {
  const box = await sandbox();
  const held = gate();
  const replying = box.pi().call("pions_delegate", { task: box.model.script("t", held) });
  await held.reached;
  const [id] = readdirSync(box.store.operations);
  await box.awaitRecord(id, "started");
  const { worker } = box.record(id, "identified").placement;
  rmSync(box.state, { recursive: true });
  held.open();
  expect((await replying).all).toMatch(/^Operation \S+ was deleted from the store while it ran[^\n]*$/);
  await expect.poll(() => isAlive(worker)).toBe(false);
});

longTest("a renamed repository finds its operations again, and their threads go on", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const { operationId } = await box.pi().call("pions_delegate", { task: "t" });
  const cwd = join(box.root, "renamed");
  renameSync(box.repo, cwd);
  expect((await box.run([CLI, "list"], { cwd })).stdout).toContain(operationId.slice(0, 8));
  const message = box.model.script("where", bash("pwd"), ({ last }) => last.trim());
  const [, reply] = await box.pi({ cwd }).prompt(call("pions_send", { operationId, message }), call("pions_wait"));
  expect(reply.text).toBe(cwd);
});

test("of two Pis that have one session open, one wakes", async () => {
  const box = await sandbox();
  const first = box.pi();
  const { id, held } = await startHeld(box, first);
  const second = box.pi({ args: ["--session", await first.sessionFile()] });
  await second.entries();
  held.open();
  await box.awaitRecord(id, "cleaned");
  const notices = async () => (await Promise.all([first, second].map((pi) => pi.notices()))).flat();
  await expect.poll(notices).toHaveLength(1);
  await Promise.all([first, second].map((pi) => pi.prompt("ok")));
  expect(await notices()).toHaveLength(1);
});

test("a watch's check ends with a Pi that is killed", async () => {
  const box = await sandbox();
  const pi = box.pi();
  await pi.prompt("ok");
  const watch = {
    name: "w",
    purpose: "p",
    mode: "once",
    command: "sh",
    args: ["-c", "echo $$ > check; sleep 60"],
    timeoutSeconds: 300,
  };
  await pi.command(`/pions watch start ${JSON.stringify(watch)}`);
  await expect.poll(() => existsSync(join(box.repo, "check")) && isRunning(box.read("check"))).toBe(true);
  expect(await pi.command(`/pions watch show ${(await pi.command("/pions watch list")).slice(0, 8)}`)).toMatch(
    /Last poll: none\nNext poll: none\nDeadline: none\nLog: .*\.pi\/logs\/monitor\/w-\w{8}\.jsonl/,
  );
  await pi.kill();
  await expect.poll(() => isRunning(box.read("check"))).toBe(false);
});
