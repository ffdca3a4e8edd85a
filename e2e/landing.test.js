import { existsSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { act, change, committed, delegate, followUp, isRemoved, lastResult } from "./support/changes.js";
import { bash, CLI, call, fixture, longTest, PI } from "./support/test.js";

const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const edit = (from, to) => `perl -pi -e 's/^${from}$/${to}/' n.txt`;

test("work lands in a dirty checkout exactly, once, without touching the index, and its worktree goes", async () => {
  const box = await committed({ "n.txt": LINES, old: "moved\n", gone: "x" });
  const pi = box.pi();
  const work = await change(
    box,
    pi,
    `${edit(1, "one")}; mv old new; chmod +x new; rm gone; ln -s new link; printf '\\0\\1' > bin`,
  );
  box.write("n.txt", LINES.replace("9", "nine"));

  expect(await act(pi, "land", work)).toMatchObject({ isError: false, changes: { landed: true } });
  expect(box.read("n.txt")).toBe(LINES.replace("1", "one").replace("9", "nine"));
  expect(statSync(join(box.repo, "new")).mode & 0o100).toBe(0o100);
  expect(readlinkSync(join(box.repo, "link"))).toBe("new");
  expect(box.read("bin")).toBe("\0\x01");
  expect(box.git("diff", "--cached")).toBe("");
  expect((await act(pi, "land", work)).outcome).toBe("already_landed");
  expect(await isRemoved(work.changes.path)).toBe(true);
});

test("an undo keeps later edits, or refuses as a conflict", async () => {
  const box = await committed({ "n.txt": LINES });
  const pi = box.pi();
  const work = await change(box, pi, edit(1, "one"));
  await act(pi, "land", work);
  box.write("n.txt", LINES.replace("1", "uno"));
  expect(await act(pi, "undo", work)).toMatchObject({ error: "conflict", conflicts: ["n.txt"] });
  box.write("n.txt", LINES.replace("1", "one").replace("9", "nine"));
  expect((await act(pi, "undo", work)).changes.landed).toBe(false);
  expect(box.read("n.txt")).toBe(LINES.replace("9", "nine"));
});

test("after a landing, a follow-up's worktree is made again and only its new work lands", async () => {
  const box = await committed({ "n.txt": LINES });
  const pi = box.pi();
  const first = await change(box, pi, "echo first > first");
  await act(pi, "land", first);
  const second = await followUp(box, pi, first, bash("cat first > second"), "done");
  box.write("first", "edited\n");
  expect((await act(pi, "land", second)).text).toMatch(/1 file changed\n> \+second/);
  expect(box.read("first") + box.read("second")).toBe("edited\nfirst\n");
});

test("a conflict touches nothing, and a follow-up resolves it against the checkout as it now is", async () => {
  const box = await committed({ "n.txt": LINES });
  const pi = box.pi();
  const work = await change(box, pi, `${edit(5, "five")}; echo new > new`);
  box.write("n.txt", LINES.replace("5", "cinco"));
  expect(await act(pi, "land", work)).toMatchObject({ error: "conflict", conflicts: ["n.txt"] });
  expect(existsSync(join(box.repo, "new"))).toBe(false);

  const idle = await followUp(box, pi, work, bash("cat n.txt"), "looked");
  expect(lastResult(box)).toMatch(/<<<<<<<.*five.*cinco/s);
  expect((await act(pi, "land", idle)).text).toContain("conflict markers are left");
  const resolved = await followUp(box, pi, work, bash("echo both > n.txt"), "resolved");
  expect((await act(pi, "land", work)).text).toContain(resolved.operationId);
  expect((await act(pi, "land", resolved)).isError).toBe(false);
  expect(box.read("n.txt") + box.read("new")).toBe("both\nnew\n");
});

test.each([false, true])("work that builds on another's lands whole, the other landed first: %s", async (isLanded) => {
  const box = await committed();
  const pi = box.pi();
  const first = await change(box, pi, "echo one > one; echo draft > shared");
  const second = await change(box, pi, "echo final > shared", { from: first.operationId });
  if (isLanded) await act(pi, "land", first);
  await act(pi, "land", second);
  expect(box.read("one") + box.read("shared")).toBe("one\nfinal\n");
  expect((await box.cliJson("why", "one")).operations).toMatchObject([{ where: "landed" }]);
  expect(await isRemoved(first.changes.path)).toBe(true);
  await act(pi, "undo", second);
  expect(existsSync(join(box.repo, "one"))).toBe(isLanded);
  expect((await box.cliJson("show", first.operationId)).changes.landed).toBe(isLanded);
});

test("discarded work loses its worktree, and its piped diff still applies", async () => {
  const box = await committed();
  const work = await change(box, box.pi(), "echo b > a.txt; printf '\\0\\033[2J' > bin");
  expect((await box.cli("discard", work.operationId)).code).toBe(0);
  expect(await isRemoved(work.changes.path)).toBe(true);
  expect((await box.cli("diff", "--stat", work.operationId)).stdout).toContain("2 files changed");
  box.git("apply", box.write("../patch", (await box.cli("diff", work.operationId)).stdout));
  expect(box.read("a.txt") + box.read("bin")).toBe("b\n\0\x1b[2J");
});

test("a model reads a long diff in pages", async () => {
  const box = await committed();
  const pi = box.pi();
  const { operationId } = await change(box, pi, "seq 30000 > long");
  const pages = [await act(pi, "diff", { operationId })];
  while (pages.at(-1).nextCursor)
    pages.push(await pi.call("pions_changes", { operationId, action: "diff", cursor: pages.at(-1).nextCursor }));
  expect(pages.length).toBeGreaterThan(1);
  expect(
    pages
      .map(({ text }) => text)
      .join("")
      .match(/^\+\d+$/gm),
  ).toHaveLength(30_000);
});

test("a caller that cannot write cannot land", async () => {
  const box = await committed();
  const work = await change(box, box.pi(), "echo b > a.txt");
  const reader = box.pi({ args: ["--exclude-tools", "write,edit"] });
  expect((await act(reader, "land", work)).error).toBe("forbidden");
  expect(box.read("a.txt")).toBe("a\n");
});

test("landings that are asked for at once all arrive", async () => {
  const box = await committed();
  const pi = box.pi();
  const names = ["x", "y", "z"];
  const works = [];
  for (const name of names) works.push(await change(box, pi, `echo ${name} > ${name}`));
  await Promise.all(works.map(({ operationId }) => box.cli("land", operationId)));
  expect(names.map((name) => box.read(name)).join("")).toBe("x\ny\nz\n");
});

test.each([1, 3])(
  "a landing that is killed before it moves file %i is finished by the next command, which says so",
  async (step) => {
    const box = await committed();
    const { operationId } = await change(box, box.pi(), "for name in w x y z; do echo $name > $name; done");
    const env = { NODE_OPTIONS: `--require ${fixture("kill-landing.cjs")}`, KILL_IN: box.repo, KILL_AT: String(step) };
    await box.run([CLI, "land", operationId], { env });
    expect(box.records(operationId).at(-1).type).toBe("landing");
    expect((await box.cli("list")).stderr).toContain("was cut short, and has now been finished");
    expect(box.git("status", "--short")).toBe("?? w\n?? x\n?? y\n?? z");
  },
);

test("a person reads the diff, lands and undoes in the panel", async () => {
  const box = await committed();
  await change(box, box.pi(), "printf 'changed \\033[2J\\n' > a.txt", { check: "grep changed a.txt" });
  box.write("moved", "");
  const tui = box.terminal([PI]);
  await tui.shows("Failed to download ripgrep");
  // Pi leaves what is typed during its start in the editor.
  tui.type("/pions");
  await expect.poll(() => tui.screen.includes("this session") || tui.type("\r"), { interval: 500 }).toBe(true);
  tui.type("a");
  await tui.shows("l land");
  tui.type("f");
  await tui.shows("+changed \\u001b[2J");
  tui.type("l");
  tui.type("l");
  await tui.shows("grep changed a.txt");
  tui.type("y");
  await tui.shows("check passed on the merged");
  expect(box.read("a.txt")).toContain("changed");
  tui.type("u");
  tui.type("u");
  await tui.shows("Undid");
  expect(box.read("a.txt")).toBe("a\n");
});

longTest(
  "a conflict that can have no markers keeps the person's side, unless the worker changes the file",
  async () => {
    const box = await committed({ image: "\0old", kept: "old\n" });
    const pi = box.pi();
    const work = await change(box, pi, "printf '\\0worker' > image; rm kept; touch new");
    box.write("image", "\0person");
    box.write("kept", "edited\n");
    expect((await act(pi, "land", work)).conflicts).toEqual(["image", "kept"]);
    await act(pi, "land", await followUp(box, pi, work, "did nothing"));
    expect(box.model.workerRequests.at(-1).users.join()).toContain("> image\n> kept");
    expect(box.read("image") + box.read("kept") + box.read("new")).toBe("\0personedited\n");
  },
);

longTest("conflict markers do not land beneath another operation's work", async () => {
  const box = await committed();
  const pi = box.pi();
  const work = await change(box, pi, "echo worker > a.txt");
  box.write("a.txt", "person\n");
  await act(pi, "land", work);
  const marked = await followUp(box, pi, work, "did nothing");
  expect((await act(pi, "land", await change(box, pi, "touch new", { from: marked.operationId }))).error).toBe(
    "conflict",
  );
});

longTest("discarded work stays out of a follow-up whose worktree was kept", async () => {
  const box = await committed({ "a.txt": "a\n", ".gitignore": "out\n", ".pions.json": { setup: "touch lock" } });
  const pi = box.pi();
  const work = await change(box, pi, "echo b > a.txt; touch out");
  await act(pi, "discard", work);
  await act(pi, "land", await followUp(box, pi, work, bash("touch new"), "done"));
  expect(box.git("status", "--short")).toBe("?? new");
});

longTest("undone work lands again although its thread has gone on", async () => {
  const box = await committed();
  const pi = box.pi();
  const work = await change(box, pi, "echo b > a.txt");
  await act(pi, "land", work);
  await followUp(box, pi, work, "an answer to a question");
  await act(pi, "undo", work);
  await act(pi, "land", work);
  expect(box.read("a.txt")).toBe("b\n");
});

test("work that has stashed the person's uncommitted files does not land", async () => {
  const box = await committed();
  box.write("mine", "precious");
  const pi = box.pi();
  const work = await change(box, pi, "git -c user.name=w -c user.email=w@example.invalid stash -u; echo b > a.txt");
  expect(work.all).toMatch(/takes out uncommitted changes.*\n> mine/);
  expect(await act(pi, "land", work)).toMatchObject({ error: "conflict", conflicts: ["mine"] });
  expect(box.read("mine")).toBe("precious");
});

longTest("from inside another worker's worktree, the command lands in the checkout", async () => {
  const box = await committed();
  const pi = box.pi();
  const [work, other] = [await change(box, pi, "echo b > a.txt"), await change(box, pi, "touch other")];
  await box.run([CLI, "land", work.operationId], { cwd: other.changes.path });
  expect(box.read("a.txt")).toBe("b\n");
});

test("a landing names what a person changed in the worktree after its end, and a follow-up lands that", async () => {
  const box = await committed({ "a.txt": "a\n", "dos.txt": "one\r\n", ".gitattributes": "* text=auto\n" });
  const pi = box.pi();
  const work = await change(box, pi, "echo b > a.txt");
  box.write(`${work.changes.path}/by-hand.txt`, "mine\n");
  expect((await act(pi, "land", work)).all).toMatch(/is kept, as these were changed in it after .*\n> by-hand.txt$/);
  expect(box.git("status", "--short")).toBe("M a.txt");

  const landed = await act(pi, "land", await followUp(box, pi, work, "nothing more"));
  expect([box.read("by-hand.txt"), landed.all.includes("is kept")]).toEqual(["mine\n", false]);
});

longTest("a worker that left its child's work unlanded is not said to have changed nothing", async () => {
  const box = await committed({ "a.txt": "a\n", ".pions.json": { maxDepth: 2 } });
  const pi = box.pi();
  const task = box.model.script("inner", bash("echo b > a.txt"), "done");
  const reply = await delegate(box, pi, { worktree: true }, call("pions_delegate", { worktree: true, task }), "done");
  const child = /as it was\.\nWork that it delegated is in a worktree, not landed: (\w+)\./.exec(reply.all)?.[1];
  expect(child, reply.all).toBeDefined();
  await act(pi, "land", { operationId: child });
  expect(box.read("a.txt")).toBe("b\n");
});
