import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { act, change, committed, delegate, followUp } from "./support/changes.js";
import { bash, CLI, call, longTest, sandbox } from "./support/test.js";

const say = (text) => ({ text });
const SCHEMA = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
const give = (answer) => call("give_answer", answer);

test("a check that passes costs no model request, and is on record with its tree", async () => {
  const box = await committed();
  const reply = await delegate(box, box.pi(), { check: "grep b a.txt" }, "echo b > a.txt", "the answer");
  expect(reply.texts).toEqual([
    "the answer",
    expect.stringContaining("1 command, last exit 0 · 1 file changed · check passed\n> a.txt"),
  ]);
  expect(box.model.workerRequests).toHaveLength(2);
  expect(box.model.workerRequests[0].tools).not.toContain("run_task_check");
  box.git("add", "--all");
  expect(reply.check).toEqual({
    command: "grep b a.txt",
    passed: true,
    exitCode: 0,
    runs: 1,
    tree: box.git("write-tree"),
  });
});

test("a failure goes back as a plain message, and what follows is added to the answer", async () => {
  const box = await committed();
  const reply = await delegate(box, box.pi(), { check: "cat needed" }, say("the answer"), "touch needed", "Done.");
  const { body, last } = box.model.workerRequests[1];
  expect(last).toMatch(/status 1 \(run 1 of 3\).*No such file/s);
  expect(body.messages.map(({ role }) => role).slice(1)).toEqual(["user", "assistant", "user"]);
  expect(JSON.stringify(body)).not.toContain("run_task_check");
  expect(reply).toMatchObject({ state: "completed", text: "the answer\n\nDone.", check: { runs: 2 } });
});

test("after three runs the operation fails with its answer and work kept, and a follow-up has the same check", async () => {
  const box = await committed();
  const pi = box.pi();
  const failed = await delegate(
    box,
    pi,
    { worktree: true, check: "test -e needed" },
    "touch other",
    say("All tests pass."),
    say("Really."),
    "Yes.",
  );
  expect(failed).toMatchObject({
    error: "check_failed",
    text: "All tests pass.\n\nReally.\n\nYes.",
    check: { runs: 3, passed: false },
  });
  expect((await act(pi, "land", failed)).error).toBe("check_failed");
  expect((await box.cli("land", "--force", failed.operationId)).stderr).toContain("only on a terminal");

  const fixed = await followUp(box, pi, failed, bash("touch needed"), "fixed");
  expect(fixed.check).toMatchObject({ command: "test -e needed", passed: true });
  await act(pi, "land", fixed);
  expect(box.git("status", "--short")).toBe("?? needed\n?? other");
});

test("a person on a terminal can land work whose check failed", async () => {
  const box = await committed();
  const { operationId } = await change(box, box.pi(), "touch other", { check: "false" });
  await box.terminal([CLI, "land", "--force", operationId]).shows("Landed");
  expect(box.record(operationId, "landing").isForced).toBe(true);
});

test("the caller's gate sees the check, and its refusal fails the operation", async () => {
  const box = await committed({ "kept/file": "" });
  const pi = box.pi();
  const titles = pi.answerDialogs(() => ({ value: "No" }));
  const reply = await delegate(box, pi, { check: "rm -rf kept" }, "done");
  expect(titles).toEqual([expect.stringContaining("rm -rf kept")]);
  expect(reply).toMatchObject({ error: "check_failed", text: "done" });
  expect(existsSync(join(box.repo, "kept"))).toBe(true);
});

test("a model cannot report the check itself", async () => {
  const box = await committed();
  const reply = await delegate(
    box,
    box.pi(),
    { check: "false" },
    call("run_task_check", { command: "true" }),
    "passed",
  );
  expect(reply).toMatchObject({ error: "check_failed", check: { exitCode: 1, runs: 3 } });
});

test("without bash, a call with a check is refused", async () => {
  const box = await sandbox();
  expect(await delegate(box, box.pi(), { profile: "scout", check: "true" }, "done")).toMatchObject({
    error: "forbidden",
  });
});

test("a profile's check runs, and a call cannot replace it", async () => {
  const box = await sandbox();
  box.profile("strict", "check: echo checked");
  const pi = box.pi();
  expect((await delegate(box, pi, { profile: "strict" }, "done")).check).toMatchObject({
    command: "echo checked",
    passed: true,
  });
  expect((await delegate(box, pi, { profile: "strict", check: "true" }, "done")).error).toBe("invalid_input");
});

test("two changes that pass alone and fail together are stopped at the landing, until a follow-up fixes that", async () => {
  const box = await committed();
  const pi = box.pi();
  const check = "test ! -e x -o ! -e y || { echo they clash; false; }";
  const first = await change(box, pi, "touch x", { check });
  const second = await change(box, pi, "touch y", { check });
  expect((await act(pi, "land", first)).text).not.toContain("merged files");
  expect(await act(pi, "land", second)).toMatchObject({
    error: "check_failed",
    text: expect.stringContaining("they clash"),
  });
  expect(await box.cli("land", second.operationId)).toMatchObject({ code: 5, stderr: expect.stringContaining(check) });
  expect(box.git("status", "--short")).toBe("?? x");

  await act(pi, "land", await followUp(box, pi, second, bash("test -e x && mv y z"), "fixed"));
  expect(box.git("status", "--short")).toBe("?? x\n?? z");
});

test("one line runs a task in a worktree, checks it and lands it", async () => {
  const box = await committed();
  const task = box.model.script("job", bash(`echo b > a.txt; touch ${box.repo}/moved`), "the answer");
  const env = { PATH: `${join(CLI, "../../../node_modules/.bin")}:${box.env.PATH}` };
  const ran = await box.run([CLI, "run", "--worktree", "--check", "grep b a.txt", "--land", task], { env });
  expect(ran).toMatchObject({
    code: 0,
    stdout: "the answer",
    stderr: expect.stringContaining("check passed on the merged files"),
  });
  expect(box.read("a.txt")).toBe("b\n");
});

test("a typed answer is the result and is parsed, whatever the profile's tools", async () => {
  const box = await sandbox();
  const reply = await delegate(box, box.pi(), { profile: "scout", schema: SCHEMA }, give({ count: 2 }));
  expect(reply).toMatchObject({ state: "completed", text: '{"count":2}', data: { count: 2 } });
  expect(box.model.workerRequests).toHaveLength(1);
});

test("a schema need not be of an object, and goes with a check and requirements", async () => {
  const box = await sandbox();
  const input = {
    schema: { type: "array", items: { $ref: "#/$defs/n" }, $defs: { n: { type: "number" } } },
    check: "test -e x",
    requirements: ["r"],
  };
  const report = call("report_requirements", { verdicts: [{ number: 1, status: "met", evidence: "e" }] });
  const reply = await delegate(
    box,
    box.pi(),
    input,
    give({ answer: ["a"] }),
    give({ answer: [1] }),
    report,
    say("Done."),
    "touch x",
    "Fixed.",
  );
  expect(reply).toMatchObject({ state: "completed", data: [1], check: { passed: true, runs: 2 } });
});

test.each([
  ["missing", [say("two"), say("2"), say("II")], "two\n\n2\n\nII"],
  ["invalid", [give({ count: "x" }), give({ count: null }), give({})], "{}"],
])("an answer that is %s is sent back twice, and then fails with its text kept", async (_, steps, text) => {
  const box = await sandbox();
  const reply = await delegate(box, box.pi(), { schema: SCHEMA }, ...steps);
  expect(reply).toMatchObject({ error: "invalid_answer", text });
  expect(reply.data).toBeUndefined();
  expect(box.model.workerRequests).toHaveLength(3);
});

test("a bad schema is refused before anything starts", async () => {
  const box = await sandbox();
  const reply = await delegate(
    box,
    box.pi(),
    { schema: { type: "object", properties: { a: { type: "text" } } } },
    "done",
  );
  expect(reply).toMatchObject({ error: "invalid_input", text: expect.stringContaining("properties.a.type") });
  expect((await box.cliJson("list")).operations).toEqual([]);
});

longTest("a later operation cannot replace the check of the work that it was started from", async () => {
  const box = await committed();
  const pi = box.pi();
  const failed = await change(box, pi, "touch bad", { check: "test ! -e bad" });
  const cover = await change(box, pi, "touch more", { from: failed.operationId, check: "true" });
  expect(await act(pi, "land", cover)).toMatchObject({
    error: "check_failed",
    text: expect.stringContaining("test ! -e bad"),
  });
  expect(box.git("status", "--short")).toBe("");
});

test.each([undefined, "true"])(
  "with the setup %s, a reviewer and the merged check have the packages that the work added",
  async (setup) => {
    const box = await committed({ ".gitignore": "node_modules\n", "package.json": "{}", ".pions.json": { setup } });
    box.write("node_modules/old/i.js", "");
    const pi = box.pi();
    const check = "ls node_modules/old node_modules/new";
    const work = await change(box, pi, "mkdir node_modules/new; echo '{ }' > package.json", { check });
    expect((await change(box, pi, "true", { from: work.operationId, check })).state).toBe("completed");
    box.write("moved", "");
    expect((await act(pi, "land", work)).text).toContain("check passed on the merged files");
  },
);

test("a check that changes the files is said to be of earlier ones, and runs again before they land", async () => {
  const box = await committed();
  const pi = box.pi();
  const work = await change(box, pi, "echo good > state", { check: "grep good state && echo bad > state" });
  expect(work.all).toContain("check passed on earlier files");
  expect((await act(pi, "land", work)).error).toBe("check_failed");
});

longTest("a check beneath some work still counts after a conflict was resolved", async () => {
  const box = await committed();
  const pi = box.pi();
  const failed = await change(box, pi, "touch bad", { check: "test ! -e bad" });
  const cover = await change(box, pi, "echo worker > a.txt", { from: failed.operationId });
  box.write("a.txt", "person\n");
  await act(pi, "land", cover);
  const resolved = await followUp(box, pi, cover, bash("echo both > a.txt"), "done");
  expect((await act(pi, "land", resolved)).error).toBe("check_failed");
});
