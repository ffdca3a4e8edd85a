import { join } from "node:path";
import { expect, test } from "vitest";
import { writeOperation } from "../test/support/operations.js";
import { bash, call, gate, PI, sandbox, startHeld } from "./support/test.js";

const [UP, ESCAPE, EXPAND] = ["\x1b[A", "\x1b", "\x0f"];

async function tui(box, args = [], size = {}) {
  const terminal = box.terminal([PI, ...args], size);
  await terminal.shows(/\d\.\d%|\?\//);
  return terminal;
}

/** Has the model take these steps. The editor takes input a moment after the first frame, so this tries until it does. */
async function ask(box, terminal, ...steps) {
  const prompt = box.model.script(`prompt ${box.model.requests.length}`, ...steps);
  terminal.enter(prompt);
  await expect
    .poll(() => terminal.type("\r") ?? box.model.requests.some(({ users }) => users.includes(prompt)), {
      interval: 200,
    })
    .toBe(true);
}

test("a row is two live lines, and expanded it shows the task and the answer as Markdown", async () => {
  const box = await sandbox();
  const held = gate("# Verdict\n\nIt is **fine**.");
  const terminal = await tui(box, [], { rows: 50 });
  await ask(
    box,
    terminal,
    call("pions_delegate", { name: "scout", task: box.model.script("Look at `src`", bash("echo hi"), held) }),
    "over",
  );
  await terminal.shows(
    /^ delegate scout [0-9a-f]{8} scripted\/a\n running · \S+ · 1 turn · 110 tok · \$0\.0020 · thinking\n\n/m,
  );
  await terminal.shows("pions 1 running");
  held.open();
  expect(await terminal.shows(/ completed · .* 220 tok.* # Verdict\n\n+ over/)).not.toMatch(/pions \d|fine|running/);
  terminal.type(EXPAND);
  await terminal.shows(/Look at src\n completed.*\n Verdict\n\n It is fine\./);
});

test("the panel scrolls, tracks its selection, shows details, steers and cancels; notices arrive behind it", async () => {
  const box = await sandbox();
  for (let number = 0; number < 23; number++) writeOperation(box.store, { name: `old ${number}` });
  box.write(join(box.agent, "keybindings.json"), { "tui.select.down": "ctrl+j" });
  const [first, second] = [gate("first answer"), gate()];
  const terminal = await tui(box, [], { rows: 20 });
  await ask(
    box,
    terminal,
    call("pions_background", { name: "early", task: box.model.script("one", first, "steered answer") }),
    call("pions_background", { name: "late", task: box.model.script("two", second) }),
  );
  await Promise.all([first.reached, second.reached, terminal.shows("pions 2 running")]);
  terminal.enter("/pions");
  await terminal.shows(/1-2\/2 · this session\n› \w{8} +running .* late/);
  await terminal.shows("escape close · up/ctrl+j move · enter details");

  terminal.type("x");
  await terminal.shows("Press x again");
  terminal.type("\n");
  await terminal.shows(/› .* early/);
  terminal.type("x");
  await terminal.shows("Press x again");
  terminal.type("s");
  await terminal.shows(/^steer \w{8}/m);
  terminal.type("Hurry");
  await terminal.shows("Hurry");
  terminal.type("\r");
  await terminal.shows("Its worker has the message");
  first.open();
  await terminal.shows(/› \w{8} +completed .* early/);
  terminal.type("\r");
  await terminal.shows(/details\n.* early\ncompleted.*\n\nAnswer\n +steered answer/);
  for (let page = 0; page < 9; page++) terminal.type("\x1b[6~");
  await terminal.shows(/trusted.*\n.*Pi +-/);
  terminal.type(ESCAPE);
  await terminal.shows("this session");

  terminal.type("a");
  await terminal.shows(/1-\d+\/25 · repository.*› .* early/s);
  terminal.type(UP);
  for (const expected of ["Press x again", "It is cancelled"]) await (terminal.type("x") ?? terminal.shows(expected));
  terminal.type("\x1b[6~\x1b[6~\x1b[6~");
  await terminal.shows(/\d\d-25\/25/);
  await box.model.request(({ last }) => last.includes("> steered answer"));
});

test("with CJK, emoji, tabs, escape codes and a long path, no line is too wide and no code acts at any width, and the session reopens", async () => {
  const box = await sandbox();
  const hostile = `日本語😀\t\x1b]0;owned\x07\x1b[31m\x9b2J/${"long/".repeat(50)}`;
  const answer = `${hostile}${"p".repeat(300)}\n\n| a | b |\n| - | - |\n| ${hostile} | \x1b]52;c;b3duZWQ=\x07 |`;
  const terminal = await tui(box, [], { cols: 80, rows: 40 });
  const input = (task) => ({ name: hostile, task: box.model.script(`${task} ${hostile}`, answer) });
  await ask(
    box,
    terminal,
    call("pions_delegate", input("front")),
    call("pions_background", input("back")),
    "started",
    "told",
  );
  await terminal.shows("told");

  for (const [cols, rows] of [
    [20, 8],
    [40, 24],
    [80, 40],
  ]) {
    terminal.resize(cols, rows);
    terminal.type(EXPAND);
    terminal.enter("/pions");
    await terminal.shows(/Pions 1-\d\/2.*escape close/s);
    terminal.type("\r");
    await terminal.shows("escape back");
    terminal.type(ESCAPE);
    await terminal.shows("escape close");
    terminal.type(ESCAPE);
    await expect.poll(() => terminal.screen).not.toContain("escape close");
  }
  terminal.type("\x04");
  expect((await terminal.exited).exitCode).toBe(0);

  const reopened = box.terminal([PI, "--continue"], { cols: 20, rows: 60 });
  await reopened.shows(/delegate 日本語.*notice 日本語.*told/s);
  for (const { raw } of [terminal, reopened]) expect(raw).not.toMatch(/\x1b\]0;owned|\x1b\]52|\x9b/);
});

test("/pions gives plain text in RPC and print modes, and completes ids in the TUI", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { id } = await startHeld(box, pi, { name: "scout" });
  const short = id.slice(0, 8);
  // A record is in the file a moment before it is synced, and the owner shows it only then.
  await expect.poll(() => pi.command("/pions")).toMatch(new RegExp(`^${short} +running .* scout\n1 operation`));
  expect(await pi.command(`/pions show ${short}`)).toContain("Timeline");
  expect([await pi.command("/pions frobnicate"), await pi.command("/pions doctor")]).toEqual([
    expect.stringMatching(/^Use \/pions/),
    expect.stringMatching(/^ok +Node/),
  ]);

  const terminal = await tui(box);
  await ask(box, terminal, "ready");
  terminal.type(`/pions cancel ${id[0]}`);
  await terminal.shows(new RegExp(`${short} +running scout`));

  expect((await box.run([PI, "-p", `/pions cancel ${short}`])).stdout).toContain("ended as cancelled");
  expect([await pi.command(`/pions close ${short}`), (await box.run([PI, "-p", "/pions list all"])).stdout]).toEqual([
    expect.stringContaining("is closed"),
    expect.stringContaining("scout (closed)"),
  ]);
});

test("the widget has one line a worker, blocked ones first, within a bound, and goes with the last", async () => {
  const box = await sandbox({ config: { notify: "off", maxWorkers: 2 } });
  const held = gate();
  const terminal = await tui(box, [], { rows: 16 });
  const background = (name, ...steps) => ["pions_background", { name, task: box.model.script(name, ...steps) }];
  const asking = background("asker", call("ask_caller", { question: "Which?" }));
  await ask(box, terminal, {
    calls: [background("first", held), asking, ...["a", "b", "c"].map((name) => background(name))],
  });
  await terminal.shows(
    / blocked +asker .* question: Which\?\n running +first .* thinking\n queued +a .*\n 2 more in \/pions/,
  );
  for (const { operationId } of (await box.cliJson("list")).operations) await box.cli("cancel", operationId);
  await expect.poll(() => terminal.screen).not.toMatch(/queued +\w|running +first|blocked +asker/);
});

test("from the panel a person steps into an embedded worker and back, answers its dialog, and interrupts its tool", async () => {
  const box = await sandbox({ config: { notify: "off" } });
  const terminal = await tui(box);
  const steps = [bash("rm -rf scratch"), bash("echo asleep-$((6*7)); sleep 600"), ({ last }) => last];
  await ask(box, terminal, call("pions_background", { name: "tidy", task: box.model.script("t", ...steps) }));
  await terminal.shows("/pions answer");
  terminal.enter("/pions");
  await terminal.shows("d answer dialog");
  terminal.type("d");
  await terminal.shows(/→ Yes/);
  terminal.type("\r");
  await terminal.shows("i interrupt");
  terminal.type("w");
  await terminal.shows(/asleep-42.*goes back/s);
  terminal.type("\x1c");
  await terminal.shows("i interrupt");
  terminal.type("i");
  await terminal.shows(/^interrupt \w{8}/m);
  terminal.enter("Stop sleeping");
  await terminal.shows(/› \w{8} +completed/);
  const [{ operationId }] = (await box.cliJson("list")).operations;
  expect((await box.cli("result", operationId)).stdout).toBe("Message from your caller:\nStop sleeping");
});
