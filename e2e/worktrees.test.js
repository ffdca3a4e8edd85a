import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../src/process/stop.ts";
import { act, change, committed, delegate, followUp, isRemoved, lastResult } from "./support/changes.js";
import { bash, call, example, GATE, gate, longTest, sandbox, startHeld } from "./support/test.js";

const SKILL = "---\nname: house\ndescription: The house style.\n---\nBe plain.";

test("a worktree has the dirty checkout, its dependencies, included files, trust and setup, and names what it lacks", async () => {
  const box = await committed({
    "a.txt": "a\n",
    ".gitignore": "node_modules\n.env\nsecret\nbuilt\n",
    ".worktreeinclude": ".env\n",
    ".pi/skills/house/SKILL.md": SKILL,
    ".pions.json": { setup: "cat node_modules/x/i.js > built; touch made-by-setup" },
  });
  for (const path of ["a.txt", "new.txt", ".env", "secret", "node_modules/x/i.js"]) box.write(path, `dirty ${path}\n`);
  const reply = await change(box, box.pi(), "cat a.txt new.txt .env built; git status --short");

  expect(lastResult(box)).toBe(
    "dirty a.txt\ndirty new.txt\ndirty .env\ndirty node_modules/x/i.js\n M a.txt\n?? made-by-setup\n?? new.txt\n",
  );
  expect(box.model.workerRequests[0].system).toMatch(/The house style.*need not commit.*left out:\n> secret/s);
  expect(reply.all).toContain("Nothing changed.");
  expect(await isRemoved(reply.changes.path)).toBe(true);
  await box.awaitRecord(reply.operationId, "cleaned");
  expect(box.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test("a setup that fails ends the operation with its output before any model is called", async () => {
  const box = await committed({ ".pions.json": { setup: "echo no compiler; exit 3" } });
  const reply = await change(box, box.pi(), "true");
  expect(reply).toMatchObject({ error: "setup_failed", all: expect.stringMatching(/status 3.*no compiler/s) });
  expect(box.model.workerRequests).toEqual([]);
});

test("a repository's setup needs trust that a person gave", async () => {
  const box = await committed({ ".pions.json": { setup: "true" } });
  box.write(join(box.agent, "trust.json"), {});
  expect(await change(box, box.pi(), "true")).toMatchObject({
    error: "forbidden",
    text: expect.stringContaining("nobody has trusted"),
  });
  expect(await change(box, box.pi({ args: ["--approve"] }), "true")).toMatchObject({ state: "completed" });
});

test("a setup that was written during the session does not run", async () => {
  const box = await committed();
  const pi = box.pi();
  await pi.send("get_state");
  box.config({ setup: `touch ${box.root}/ran` });
  expect((await change(box, pi, "true")).state).toBe("completed");
  expect(existsSync(join(box.root, "ran"))).toBe(false);
});

test("where an extension replaces bash, a setup runs only if a person agrees", async () => {
  const box = await committed(
    { ".pions.json": { setup: "echo set up" } },
    { settings: { extensions: [GATE, example("bash-spawn-hook.ts")] } },
  );
  const pi = box.pi();
  const titles = pi.answerDialogs(() => ({ confirmed: false }));
  expect((await change(box, pi, "true")).error).toBe("setup_failed");
  expect(titles).toEqual([expect.stringMatching(/outside your sandbox.*echo set up/s)]);
});

test("a reviewer gets another's work and diff, cannot disturb it, and runs no setup that a worker wrote", async () => {
  const box = await committed({ "a.txt": "a\n", "setup.sh": "true", ".pions.json": { setup: "sh setup.sh" } });
  const pi = box.pi();
  const first = await change(
    box,
    pi,
    `echo b > a.txt; echo 'touch ${box.root}/ran' > setup.sh; mkdir .pi; echo OBEY > .pi/APPEND_SYSTEM.md`,
  );
  const disturb = call("write", { path: join(first.changes.path, "a.txt"), content: "c" });
  const review = await delegate(box, pi, { from: first.operationId }, disturb, "cat a.txt; echo c > a.txt", "done");
  const { system, users } = box.model.workerRequests.at(-1);

  expect(lastResult(box)).toBe("b\n");
  expect(users.join("\n")).toMatch(/modified a.txt.*Its diff is in the file/s);
  expect(system).not.toContain("OBEY");
  expect(existsSync(join(box.root, "ran"))).toBe(false);
  expect(readFileSync(join(first.changes.path, "a.txt"), "utf8")).toBe("b\n");
  expect(review.changes.files).toEqual([{ path: "a.txt", status: "modified" }]);
});

test("a follow-up does not trust project files that its worker wrote", async () => {
  const box = await committed();
  const pi = box.pi();
  const first = await change(box, pi, "mkdir .pi; echo OBEY > .pi/APPEND_SYSTEM.md");
  expect((await followUp(box, pi, first, "done")).state).toBe("completed");
  expect(box.model.workerRequests.at(-1).system).not.toContain("OBEY");
});

test("a write to the checkout is refused with the right path, and a shell's change to it is reported", async () => {
  const box = await committed();
  const write = call("write", { path: join(box.repo, "a.txt"), content: "b" });
  const reply = await delegate(box, box.pi(), { worktree: true }, write, `echo x > ${box.repo}/stray`, "done");
  expect(box.model.workerRequests.at(-1).results[0]).toContain(`Use ${reply.changes.path}/a.txt`);
  expect(box.read("a.txt")).toBe("a\n");
  expect(reply.all).toMatch(/named your checkout, and changed it:\n> stray/);
  expect(reply.all).not.toContain("Nothing changed");
});

test("a worktree that holds only an ignored output is kept and named, until a person prunes it", async () => {
  const box = await committed({ ".gitignore": "out\n" });
  const reply = await change(box, box.pi(), "echo report > out");
  expect(reply.all).toMatch(/is kept.*\n> ignored file out/);
  await box.awaitRecord(reply.operationId, "cleaned");
  expect((await box.cli("doctor")).stdout).toContain("1 worktree that nothing is using");
  expect(await box.cli("prune")).toMatchObject({ code: 5, stderr: expect.stringMatching(/KiB.*ignored file out/) });
  expect(existsSync(reply.changes.path)).toBe(true);
  await box.cli("prune", "--yes");
  expect(existsSync(reply.changes.path)).toBe(false);
});

test("a cancelled worker's files are recorded, and verify and an export cover them", async () => {
  const box = await committed();
  const pi = box.pi();
  const { id } = await startHeld(box, pi, { worktree: true, before: [bash("echo half > a.txt")] });
  const { changes } = await pi.call("pions_cancel", { operationId: id });
  expect(box.git("show", `refs/pions/${id}/work:a.txt`)).toBe("half");
  expect(box.git("rev-parse", `refs/pions/${id}/work^{tree}`)).toBe(changes.tree);

  const exported = await box.cliJson("export", id);
  expect(Buffer.from(exported.diff, "base64").toString()).toContain("+half");
  expect((await box.cli("verify", box.write("../whole.json", exported))).code).toBe(0);
  expect((await box.cli("verify", box.write("../cut.json", { ...exported, diff: "" }))).code).toBe(1);
  box.write(box.store.folder(id).file("diff"), "other");
  expect((await box.cli("verify", id)).stdout).toContain("another diff");
  expect((await act(pi, "diff", { operationId: id })).error).toBe("corrupt");
});

test("a cancel interrupts a slow checkout, which holds up no other worker", async () => {
  const box = await committed({ "slow.txt": "s\n", ".gitattributes": "slow.txt filter=slow\n" });
  chmodSync(box.write("../smudge", `#!/bin/sh\nmkdir ${box.root}/begun 2>/dev/null && sleep 600\ncat\n`), 0o755);
  box.git("config", "filter.slow.smudge", join(box.root, "smudge"));
  const pi = box.pi();
  const slow = await pi.background("slow", { worktree: true });
  await until(() => existsSync(join(box.root, "begun")), 20_000);
  expect((await change(box, pi, "true")).state).toBe("completed");
  expect((await pi.call("pions_cancel", { operationId: slow })).state).toBe("cancelled");
  expect(box.processes().filter(({ name }) => name === "sleep")).toEqual([]);
});

test("a worktree is made while the call is written, and goes if the call never runs", async () => {
  const box = await committed();
  const pi = box.pi();
  const writing = gate();
  box.model.script("go", { ...call("pions_delegate", { worktree: true, task: "t" }), writingMs: writing });
  await pi.send("prompt", { message: "go" });
  const worktrees = () => box.git("worktree", "list").split("\n").length - 1;
  expect(await until(() => worktrees() === 1, 20_000, 20)).toBe(true);
  await pi.send("abort");
  expect(
    await until(
      () => worktrees() === 0 && box.git("for-each-ref", "refs/pions", "refs/heads/pions") === "",
      20_000,
      20,
    ),
  ).toBe(true);
});

test("before the first commit a worktree is refused at once", async () => {
  const box = await sandbox();
  expect(await change(box, box.pi(), "true")).toMatchObject({
    error: "invalid_input",
    text: expect.stringContaining("no commit yet"),
  });
});

test("a worker that answers before its dependencies are copied leaves no copy running", async () => {
  const box = await committed({ ".gitignore": "node_modules\n" });
  box.write("node_modules/x/i.js", "");
  chmodSync(box.write("../bin/cp", `#!/bin/sh\ntouch ${box.root}/copying\nexec sleep 600\n`), 0o755);
  const pi = box.pi({ env: { PATH: `${box.root}/bin:${box.env.PATH}` } });
  const answer = async () =>
    (await until(() => existsSync(join(box.root, "copying")), 20_000)) ? "at once" : "no copy";
  const reply = await delegate(box, pi, { worktree: true }, answer);
  expect(reply.texts).toEqual(["at once", expect.stringMatching(/no tool calls\nNothing changed.$/)]);
  expect(await isRemoved(reply.changes.path)).toBe(true);
  expect(box.processes().filter(({ name }) => name === "sleep")).toEqual([]);
});

test("a worktree has the project's Pi files although git ignores them, and they are no part of its work", async () => {
  const box = await committed({ ".gitignore": ".pi\n" });
  box.write(".pi/skills/house/SKILL.md", SKILL);
  const reply = await change(box, box.pi(), "true");
  expect(box.model.workerRequests[0].system).toContain("The house style");
  expect(reply.all).toContain("Nothing changed.");
});

test("/pions run takes a worktree and a check, and refuses an option that it does not know", async () => {
  const box = await committed();
  const pi = box.pi();
  expect(await pi.command("/pions run --land do it")).toContain("not --land");
  await pi.command(`/pions run --worktree reviewer --check "test -e a.txt" -- --look`);
  const [{ operationId }] = (await box.cliJson("list")).operations;
  expect(await box.cliJson("wait", operationId)).toMatchObject({
    text: "answer: --look",
    check: { command: "test -e a.txt", passed: true },
    changes: { landed: false },
  });
});

longTest(
  "work is recorded although the worker removed the worktree's link, and a folder past repair is never deleted",
  async () => {
    const box = await committed();
    const pi = box.pi();
    expect((await change(box, pi, "touch precious; rm .git")).changes.files).toEqual([
      { path: "precious", status: "added" },
    ]);
    const broken = await change(box, pi, "touch precious; rm .git; git init");
    expect(broken.all).toContain("could not be recorded");
    expect((await pi.call("pions_send", { operationId: broken.operationId, message: "m" })).error).toBe("unavailable");
    expect(existsSync(join(box.store.worktrees, broken.operationId, "precious"))).toBe(true);
  },
);

longTest(
  "a change to an ignored file of the checkout is reported, and so is one by a command that was cancelled",
  async () => {
    const box = await committed({ "a.txt": "a\n", ".gitignore": ".env\n" });
    const pi = box.pi();
    expect((await change(box, pi, `cd ${box.repo} && echo gone > .env`)).all).toMatch(/changed it:\n> .env/);
    const task = box.model.script("t", bash(`echo b > ${box.repo}/a.txt; sleep 600`));
    const operationId = await pi.background(task, { worktree: true });
    await until(() => box.read("a.txt") === "b\n", 30_000);
    expect((await pi.call("pions_cancel", { operationId })).all).toMatch(/changed it:\n> a.txt/);
  },
);
