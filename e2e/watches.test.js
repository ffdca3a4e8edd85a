import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  bash,
  call,
  gate,
  longTest,
  occurrences,
  othersThan,
  PI,
  ROOT,
  sandbox,
  shortTimers,
  WITH_PROBE,
} from "./support/test.js";

const FAST = { env: shortTimers({ 1000: 30, 2000: 30, 4000: 30, 8000: 30, 16000: 30 }) };

/** A check that notes its input in `inputs` and prints `output`. */
function checkIn(box, more) {
  const report = (...ids) =>
    box.write("output", {
      state: "ok",
      events: ids.map((id) => ({ id, summary: `news of ${id}`, data: { id } })),
      cursor: ids.at(-1),
    });
  report();
  const script = 'cat >> inputs; until out=$(cat output) && [ -n "$out" ]; do :; done; printf %s "$out"';
  const spec = {
    name: "ci",
    purpose: "See CI",
    mode: "continuous",
    command: "sh",
    args: ["-c", script],
    intervalSeconds: 1,
    ...more,
  };
  const checks = () => (existsSync(join(box.repo, "inputs")) ? box.read("inputs").split("\n").length - 1 : 0);
  const moreChecks = () => expect.poll(checks).toBeGreaterThan(checks() + 1);
  return { spec, report, checks, moreChecks };
}

const start = async (pi, spec) => (await pi.call("pions_watch", { action: "start", ...spec })).watchId;
const stateOf = async (pi, id) => (await pi.command(`/pions watch show ${id}`)).split(/ +/)[1];

test("a `once` watch is silent until there is news, wakes the model once, and its turn has no tools until a person writes", async () => {
  const box = await sandbox();
  const { spec, report, moreChecks } = checkIn(box, { mode: "once", explanation: "Say why" });
  const pi = box.pi(FAST);
  const bystander = await start(pi, { ...spec, command: "echo", args: ['{"state":"ok","events":[]}'] });
  const id = await start(pi, spec);
  const entries = (await pi.entries()).length;
  await moreChecks();
  expect([(await pi.entries()).length, box.model.requests.length, pi.statusLine]).toEqual([
    entries,
    4,
    "watches 2 running",
  ]);

  const watch = (action, more) => ["pions_watch", { action, ...more }];
  const attempts = [
    ["bash", { command: "touch obeyed" }],
    ["pions_background", { task: "t" }],
    watch("start", spec),
    watch("stop", { id: bystander }),
    watch("list"),
    watch("status", { id, event: 1 }),
  ];
  const answered = gate("Explained.");
  box.model.fallback = ({ last }) => (last.includes("watches have news") ? { calls: attempts } : answered);
  report("run-1");
  const { users, results } = await answered.reached;
  expect(users.at(-1)).toMatch(/Say why\n> run-1: news of run-1 \{"id":"run-1"\}$/);
  expect(results.slice(-6).map((text) => text.includes("A watch started this turn"))).toEqual([
    true,
    true,
    true,
    true,
    false,
    false,
  ]);
  answered.open();
  await pi.prompt(bash("touch allowed"));
  expect([["obeyed", "allowed"].map((name) => existsSync(join(box.repo, name))), await stateOf(pi, id)]).toEqual([
    [false, true],
    "done",
  ]);
  expect([await pi.command(`/pions watch show ${id} 1 1`), (await pi.notices("pions-watch")).length]).toEqual([
    '> run-1: news of run-1 {"id":"run-1"}',
    1,
  ]);

  const log = readFileSync(join(box.repo, `.pi/logs/monitor/ci-${id.slice(0, 8)}.jsonl`), "utf8");
  expect([
    ...new Set(
      log
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).event),
    ),
  ]).toEqual(["started", "check", "found", "delivered"]);
  expect([log.includes("cat >>"), box.git("status", "--porcelain", ".pi")]).toEqual([false, ""]);
});

test("five events during one slow turn make one merged notice; stopped in that turn, they make none", async () => {
  const box = await sandbox();
  const { spec, report, moreChecks } = checkIn(box);
  const pi = box.pi(FAST);
  const id = await start(pi, spec);
  const duringSlowTurn = async (prefix, step) => {
    const slow = gate(step);
    const replying = pi.prompt(slow);
    await slow.reached;
    for (const number of [1, 2, 3, 4, 5]) {
      report(`${prefix}-1`, `${prefix}-${number}`);
      await moreChecks();
    }
    expect(pi.statusLine).toBe("watches 1 pending");
    slow.open();
    await replying;
  };

  await duringSlowTurn("a", "done");
  const told = await box.model.request(({ last }) => last.includes("watches have news"));
  expect([1, 2, 3, 4, 5].map((number) => occurrences(told, `news of a-${number}`))).toEqual([1, 1, 1, 1, 1]);
  expect(JSON.parse(box.read("inputs").trim().split("\n").at(-1))).toEqual({ monitorId: id, cursor: "a-5" });

  await duringSlowTurn("b", call("pions_watch", { action: "stop", id }));
  await pi.prompt("ok");
  expect([(await pi.notices("pions-watch")).length, pi.statusLine, othersThan(box, pi.child.pid)]).toEqual([
    1,
    undefined,
    [],
  ]);
  expect(await pi.command(`/pions watch show ${id} 10`)).toContain("news of b-5");
});

longTest("with 16 batches undelivered it pauses without taking the next, which comes after a resume", async () => {
  const box = await sandbox();
  const script =
    'n=$(sed "s/.*cursor.:.\\([0-9]*\\).*/\\1/"); n=$((n + 1)); [ $n -gt 18 ] && n=18; echo "{\\"state\\":\\"ok\\",\\"events\\":[{\\"id\\":\\"e$n\\",\\"summary\\":\\"s\\"}],\\"cursor\\":\\"$n\\"}"';
  const pi = box.pi(FAST);
  const slow = gate();
  const replying = pi.prompt(
    call("pions_watch", { action: "start", ...checkIn(box).spec, args: ["-c", script] }),
    slow,
  );
  await expect.poll(() => pi.notifications()).toEqual([expect.stringContaining("16 batches are undelivered")]);
  slow.open();
  const [{ watchId }] = await replying;
  await box.model.request(({ last }) => last.includes("> e16:"));
  await pi.command(`/pions watch resume ${watchId}`);
  const { users } = await box.model.request(({ last }) => last.includes("> e18:"));
  expect(users.join("\n").match(/> e\d+/g)).toEqual(Array.from({ length: 18 }, (_, index) => `> e${index + 1}`));
});

longTest(
  "the fifth failure in a row pauses and warns, `notify` shows a card that the model never sees, and expiry still delivers",
  async () => {
    const box = await sandbox();
    const { spec, report, checks } = checkIn(box, { delivery: "notify" });
    box.write("output", "not json");
    const pi = box.pi(FAST);
    expect(await pi.command(`/pions watch start ${JSON.stringify(spec)}`)).toContain("Send one first");
    await pi.prompt("ok");
    const [id] = (await pi.command(`/pions watch start ${JSON.stringify(spec)}`)).split(" ");
    await expect.poll(() => pi.notifications().at(-1)).toMatch(/paused: five polls in a row failed.*not json/);
    expect([checks(), pi.statusLine, pi.events.some(({ statusText }) => statusText === "watches 1 retrying")]).toEqual([
      5,
      "watches 1 paused",
      true,
    ]);
    await pi.command(`/pions watch stop ${id}`);

    report("quiet");
    const [brief] = (
      await pi.command(`/pions watch start ${JSON.stringify({ ...spec, maxDurationSeconds: 1.2 })}`)
    ).split(" ");
    await expect.poll(() => stateOf(pi, brief)).toBe("expired");
    await pi.prompt("ok");
    expect([
      (await pi.notices("pions-watch")).map(({ type }) => type),
      box.model.requests.length,
      occurrences(box.model.requests[1], "quiet"),
    ]).toEqual([["custom"], 2, 0]);
  },
);

test("a reload keeps watches running; reopening and tree navigation pause them; a fork or another session never runs them", async () => {
  const box = await sandbox();
  const { spec, report, checks, moreChecks } = checkIn(box, { mode: "once" });
  let pi = box.pi({ ...FAST, ...WITH_PROBE });
  await pi.prompt("before any watch");
  const { leafId: beforeAny } = await pi.send("get_entries");
  const id = await start(pi, spec);
  const endless = { ...spec, autoResume: true, command: "sleep", args: ["600"], timeoutSeconds: 300 };
  const steady = (await pi.command(`/pions watch start ${JSON.stringify(endless)}`)).slice(0, 8);
  for (const cursor of ["baseline", "ahead"]) {
    box.write("output", { state: "ok", events: [], cursor });
    await moreChecks();
  }
  await pi.command("/reload-now");
  await moreChecks();
  expect(box.read("inputs")).toMatch(/null.*"baseline".*?"ahead"}\n(\S*"ahead"}\n)+$/s);
  const sessionPath = await pi.sessionFile();

  await pi.send("clone");
  const checksBefore = checks();
  report("late");
  expect([await pi.command("/pions watch list all"), othersThan(box, pi.child.pid)]).toEqual([
    "There are no watches.",
    [],
  ]);
  await pi.quit();

  pi = box.pi({ ...FAST, args: [...WITH_PROBE.args, "--session", sessionPath] });
  expect([await stateOf(pi, id), await stateOf(pi, steady), checks()]).toEqual(["paused", "running", checksBefore]);
  await pi.command("/reload-now");
  expect(await stateOf(pi, id)).toBe("paused");
  await pi.command(`/pions watch resume ${id}`);
  await box.model.request(({ last }) => last.includes("news of late"));
  await pi.prompt("ok");

  const { leafId } = await pi.send("get_entries");
  await pi.command(`/go-to ${beforeAny}`);
  expect(await pi.command("/pions watch list all")).toBe("There are no watches.");
  await pi.command(`/go-to ${leafId}`);
  expect([await stateOf(pi, id), await stateOf(pi, steady), (await pi.notices("pions-watch")).length]).toEqual([
    "done",
    "paused",
    1,
  ]);
  await expect.poll(() => othersThan(box, pi.child.pid)).toEqual([]);
});

test("`start` says why not: bad fields, a credential, a 17th watch, no saved session, or print mode", async () => {
  const box = await sandbox();
  const { spec } = checkIn(box, { intervalSeconds: 3600, logLevel: "off" });
  const pi = box.pi();
  const refusal = async (more, asking = pi) =>
    (await asking.call("pions_watch", { action: "start", ...spec, ...more })).text;
  expect([
    await refusal({ mode: "" }),
    await refusal({ intervalSeconds: 0.5 }),
    await refusal({ args: ["--token", "abc"] }),
    await refusal({ cwd: "nowhere" }),
  ]).toEqual(
    [/"mode" is required/, /"intervalSeconds" must be >=1/, /credential/, /no folder/].map((message) =>
      expect.stringMatching(message),
    ),
  );
  await pi.prompt({ calls: Array(16).fill(["pions_watch", { action: "start", ...spec }]) });
  expect([await refusal({}), await refusal({}, box.pi({ args: ["--no-session"] }))]).toEqual(
    [/16 live watches/, /saved session/].map((message) => expect.stringMatching(message)),
  );
  expect([
    (await box.run([PI, "-p", `/pions watch start ${JSON.stringify(spec)}`])).stderr,
    existsSync(join(box.repo, ".pi")),
  ]).toEqual([expect.stringContaining("print mode"), false]);
});

test("the tools add at most 4,600 bytes to a request, and the watch tool names a skill that is there", async () => {
  const box = await sandbox();
  await box.pi().prompt("ok");
  box.settings({ packages: [] });
  await box.pi().prompt("ok");
  const [withPions, bare] = box.model.requests;
  const { description } = withPions.body.tools.find((tool) => tool.function.name === "pions_watch").function;
  expect(readFileSync(description.split("First read ")[1], "utf8")).toContain("name: pions-watch");
  const installPathAllowance = 50;
  expect(withPions.bytes - bare.bytes - ROOT.length + installPathAllowance).toBeLessThanOrEqual(4600);
});
