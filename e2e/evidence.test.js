import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../src/process/stop.ts";
import { act, change, committed, delegate } from "./support/changes.js";
import { bash, call, longTest, sandbox, sha256, startHeld } from "./support/test.js";

const read = (path) => call("read", { path });

test("a plain success adds at most 160 bytes, and keeps its digests in the details", async () => {
  const box = await sandbox();
  const reply = await delegate(box, box.pi(), {}, "true", "false", "All tests pass.");
  expect(reply.texts[1]).toBe(`Operation ${reply.operationId} completed.\n2 commands, last exit 1`);
  expect(Buffer.byteLength(reply.texts[1])).toBeLessThanOrEqual(160);
  expect(reply).toMatchObject({ result: { sha256: sha256("All tests pass.") }, head: expect.any(String) });
});

test("the calls of a killed worker are on record, masked, searchable and covered by verify", async () => {
  const box = await sandbox();
  const pi = box.pi({ env: { DEPLOY_TOKEN: "known-secret-value" } });
  const steps = [bash("printf hi # known-secret-value API_KEY=unknown-secret"), bash("touch began; sleep 600")];
  const id = await pi.background(box.model.script("task", ...steps));
  await until(() => existsSync(join(box.repo, "began")), 30_000);
  process.kill(box.record(id, "identified").placement.worker.pid, "SIGKILL");
  await box.awaitRecord(id, "cleaned");

  const { toolCalls } = await box.cliJson("show", id);
  expect(toolCalls[0]).toMatchObject({
    subject: "printf hi # [masked] API_KEY=[masked]",
    exitCode: 0,
    output: { sha256: sha256("hi") },
  });
  expect((await box.cli("show", id)).stdout).toMatch(/unfinished +bash touch began; sleep 600/);
  expect((await box.cliJson("list", "--text", "SLEEP 600")).operations).toHaveLength(1);
  expect((await box.cliJson("export", id)).calls).toContain("sleep 600");
  appendFileSync(box.store.folder(id).file("calls"), "\n");
  expect((await box.cli("verify", id)).stdout).toContain("other tool calls");
});

test("verify finds a worker's session that was changed afterwards", async () => {
  const box = await sandbox();
  const { operationId } = await delegate(box, box.pi(), {}, "the answer");
  expect((await box.cli("verify", operationId)).code).toBe(0);
  const session = box.store.session(operationId);
  box.write(session, readFileSync(session, "utf8").replace("the answer", "another one"));
  expect((await box.cli("verify", operationId)).stdout).toContain("session");
});

test("a shell's changes in the shared folder are recorded without their contents, with who overlapped", async () => {
  const box = await committed({ "a.txt": "a\n", gone: "x" });
  box.write("already-dirty", "mine");
  const pi = box.pi();
  const other = await startHeld(box, pi, { before: [bash("true")] });
  const objects = box.git("count-objects");
  const reply = await delegate(box, pi, { check: "true" }, "echo b > a.txt; rm gone; echo private > new", "done");
  expect(reply.changes.files.map(({ status, path }) => `${status} ${path}`)).toEqual([
    "modified a.txt",
    "deleted gone",
    "added new",
  ]);
  expect(reply.changes.files[0].digest).toContain(box.git("hash-object", "a.txt"));
  expect(reply.all).toMatch(new RegExp(`overlapped.*${other.id.slice(0, 8)}`));
  expect(box.git("count-objects")).toBe(objects);
});

test("a worker that only reads runs no git", async () => {
  const box = await committed();
  const trace = join(box.root, "trace");
  await delegate(box, box.pi({ env: { GIT_TRACE: trace } }), {}, read("a.txt"), "done");
  expect(existsSync(trace) ? readFileSync(trace, "utf8") : "").not.toContain("status");
});

test("an answer is stale once a file that it read has changed, other than by the worker's own hand", async () => {
  const box = await committed({ theirs: "1", written: "1", shelled: "1" });
  const pi = box.pi();
  const own = [call("write", { path: "written", content: "2" }), "echo 2 > shelled"];
  const reply = await delegate(box, pi, {}, read("theirs"), read("written"), read("shelled"), ...own, "done");
  expect(reply.stale).toBeUndefined();
  box.write("theirs", "2");
  expect(await pi.call("pions_result", { operationId: reply.operationId })).toMatchObject({
    stale: ["theirs"],
    all: expect.stringContaining("may be stale"),
  });
  expect((await box.cli("show", reply.operationId)).stdout).toContain("Changed since it was read\n  theirs");
});

test("a landing says which files the checkout has changed since the worker read them", async () => {
  const box = await committed({ theirs: "1", own: "1" });
  const pi = box.pi();
  const work = await delegate(box, pi, { worktree: true }, read("theirs"), "echo 2 > own", read("own"), "done");
  expect(work.stale).toBeUndefined();
  box.write("theirs", "2");
  expect((await act(pi, "land", work)).stale).toEqual(["theirs"]);
});

test("why lists the operations that changed a file, newest first, and cost adds them up", async () => {
  const box = await committed({ "a.txt": "a\n", "sub/a.txt": "a\n" }, { config: { models: ["scripted/b"] } });
  const pi = box.pi();
  const first = await delegate(box, pi, {}, "echo b > a.txt", "done");
  await delegate(box, pi, {}, "echo b > sub/a.txt", "done");
  const second = await change(box, pi, "echo c > a.txt", { check: "true", model: "scripted/b" });
  await act(pi, "land", second);

  expect((await box.cliJson("why", "a.txt")).operations).toMatchObject([
    {
      operationId: second.operationId,
      where: "landed",
      model: "scripted/b",
      check: { passed: true },
      people: [expect.stringContaining("landed by Pi session")],
    },
    { operationId: first.operationId, where: "checkout" },
  ]);
  expect((await box.cliJson("cost", "--by", "model")).groups).toMatchObject([
    { key: "scripted/a", operations: 2, tokens: 440 },
    { key: "scripted/b", operations: 1, tokens: 220 },
  ]);
});

longTest("why finds a file among more than a record names, also in work that landed beneath another's", async () => {
  const box = await committed();
  const pi = box.pi();
  const many = (folder) => `mkdir ${folder}; cd ${folder}; seq 1001 | xargs touch; touch last`;
  const beneath = await change(box, pi, many("isolated"));
  await act(pi, "land", await change(box, pi, "touch top", { from: beneath.operationId }));
  expect((await box.cliJson("why", "isolated/last")).operations).toMatchObject([
    { operationId: beneath.operationId, status: "added", where: "landed" },
  ]);
  await delegate(box, pi, {}, many("shared"), "done");
  expect((await box.cli("why", "shared/last")).stdout).toContain("perhaps changed");
});

test("a notice keeps the result's digest and the log's head in its details", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const id = await pi.background("t");
  await expect.poll(async () => (await pi.notices()).length).toBe(1);
  const [{ result, head }] = (await pi.notices())[0].details.operations;
  expect(result.sha256).toBe(sha256("answer: t"));
  expect((await box.cli("verify", id, "--head", head)).code).toBe(0);
});
