import { expect, test } from "vitest";
import { bash, call, gate, sandbox, WITH_PROBE } from "./support/test.js";

const DILIGENT = { config: { diligence: true, guards: { loops: { cooldownSeconds: 0 } } } };

/** Runs a command that asks first, and answers it. */
async function confirming(pi, command, confirmed) {
  const from = pi.events.length;
  const said = pi.command(command);
  const { id } = await pi.event(({ method }) => method === "confirm", from);
  pi.write({ type: "extension_ui_response", id, confirmed });
  return said;
}

test("without `diligence`, a person's own session has no guard, no extra tool and no extra request", async () => {
  const box = await sandbox();
  await box.pi().prompt(...Array(4).fill(bash("echo same")), "");
  expect(box.model.requests.map(({ users }) => users.length)).toEqual([1, 1, 1, 1, 1]);
  expect(box.model.requests[0].tools.filter((name) => !name.startsWith("pions_"))).toEqual([
    "read",
    "bash",
    "edit",
    "write",
  ]);
});

test("with it, a loop is steered twice and then only warned of, and nothing is requested after Escape", async () => {
  const box = await sandbox(DILIGENT);
  const pi = box.pi();
  const results = await pi.prompt(...Array(13).fill(bash("echo same")), "done");
  expect([results.length, box.model.requests.at(-1).users.length, pi.notifications()]).toEqual([
    13,
    3,
    [expect.stringContaining("went on looping")],
  ]);

  const held = gate("");
  const replying = pi.prompt("", held);
  await held.reached;
  await Promise.all([pi.send("abort"), replying]);
  const requests = box.model.requests.length;
  await pi.prompt("ok");
  expect([box.model.requests.length, box.model.requests.at(-1).users.join().includes("without a reply")]).toEqual([
    requests + 1,
    false,
  ]);
});

test("a compaction that interrupts a run is followed by a continuation, and one after Escape is not", async () => {
  const box = await sandbox({ ...DILIGENT, settings: { compaction: { keepRecentTokens: 10 } } });
  const pi = box.pi();
  const interrupt = async (...commands) => {
    const held = gate();
    const replying = pi.prompt(bash("seq 300"), bash("seq 200"), held);
    await held.reached;
    for (const command of commands) await pi.send(command);
    await replying;
  };
  const continuations = async () => (await pi.notices("pions-continuation")).length;
  await interrupt("abort", "compact");
  await interrupt("compact");
  await box.model.request(({ last }) => last.includes("compacted before the task was done"));
  expect(await continuations()).toBe(1);
});

test("specs have no duplicates, can be superseded, follow the branch, are checked before the end and cleared on request", async () => {
  const box = await sandbox(DILIGENT);
  const pi = box.pi(WITH_PROBE);
  const list = async () => (await pi.prompt(call("get_task_specs")))[0].text;
  const capture = (text, more) => call("capture_spec", { text, ...more });
  const met = (id) => call("update_spec_status", { id, status: "met", evidence: "checked" });
  const results = await pi.prompt(
    capture("Use tabs", { area: "style", priority: "" }),
    capture(" use  TABS."),
    capture("Be nice", { priority: "may", parent: "S1" }),
    capture("x", { parent: "S9" }),
    "Done.",
    met("S1"),
    "Done.",
  );
  expect(results.map(({ text }) => text)).toEqual([
    "Recorded as S1.",
    "That is on record already as S1.",
    "Recorded as S2.",
    expect.stringContaining("no spec S9"),
    "S1 is met.",
  ]);
  expect(box.model.requests.at(-2).last).toMatch(/not met:\nS1\. \(unmarked\) Use tabs\nMeet/);

  const { leafId } = await pi.send("get_entries");
  const requests = box.model.requests.length;
  await pi.prompt(capture("Use spaces", { supersedes: "S1" }));
  expect([box.model.requests.length - requests, await list()]).toEqual([
    3,
    expect.stringMatching(/^S2 .*\nS3 \[must, general\] unmarked: Use spaces$/),
  ]);
  await pi.command(`/go-to ${leafId}`);
  await confirming(pi, "/clear-specs", false);
  expect(await list()).toMatch(/^S1 \[must, style\] met: Use tabs \(checked\)\nS2 \[may, general, part of S1\]/);
  expect([await confirming(pi, "/clear-specs", true), await list()]).toEqual([
    "Archived 2 specs.",
    "There are no specs.",
  ]);
});

test("feedback from two Pis at once is all kept, reaches agents and workers in its scope, and is retired on request", async () => {
  const box = await sandbox(DILIGENT);
  const parents = [box.pi(), box.pi()];
  const capturing = (who) => ({
    calls: Array.from({ length: 15 }, (_, number) => [
      "capture_feedback",
      { text: `Rule ${who}-${number}`, category: "Tests" },
    ]),
  });
  await Promise.all(parents.map((pi, who) => pi.prompt(capturing(who))));
  const [pi] = parents;
  const [, id] = /as (\w+)/.exec((await pi.call("capture_feedback", { text: "Never guess", scope: "global" })).text);
  expect((await pi.call("get_feedback_checkpoints", { category: "tests" })).text.match(/Rule/g)).toHaveLength(30);

  await pi.call("pions_delegate", { task: "t" });
  for (const { system } of box.model.requests.slice(-2))
    expect(system).toMatch(/Before you declare work done.*Never guess.*Rule 1-3/s);
  box.write(`${box.agent}/pions.json`, { diligence: true });
  expect((await box.pi({ cwd: box.home }).call("get_feedback_checkpoints")).text).toBe(
    `general:\n- [${id}] Never guess`,
  );

  expect(await confirming(pi, "/clear-feedback", true)).toBe("Retired 30 project feedback items.");
  expect((await pi.prompt(call("resolve_feedback", { id }), call("get_feedback_checkpoints")))[1].text).toBe(
    "There is no open feedback.",
  );
});
