import { expect, test } from "vitest";
import { bash, call, gate, longTest, occurrences, othersThan, sandbox } from "./support/test.js";

const cut = (text, output = 4096) => ({ text, finish: "length", usage: { output } });
const guardsOf = (box, id) =>
  box
    .records(id)
    .findLast(({ evidence }) => evidence)
    .evidence.guards.map(({ guard, action }) => `${guard}: ${action}`);
const requestsFor = (box, task) => box.model.workerRequests.filter(({ users }) => users[0] === task);

function delegateAll(box, scripts, more) {
  const calls = Object.entries(scripts).map(([task, steps]) => [
    "pions_delegate",
    { task: box.model.script(task, ...steps), ...more },
  ]);
  return box.pi().prompt({ calls });
}

test("an answer written across length stops is accepted whole, also when Pi had set a part aside", async () => {
  const box = await sandbox();
  const [reply] = await delegateAll(box, { t: [cut("One, "), cut("two, ", 100), { thinking: "hm" }, "three."] });
  expect([reply.text, reply.state]).toEqual(["One, two, three.", "completed"]);
  expect(occurrences(box.model.workerRequests.at(-1), "two, ")).toBe(1);
  expect(guardsOf(box, reply.operationId)).toEqual(
    ["length", "length", "premature"].map((cause) => `continuation: continued (${cause})`),
  );

  const [, followed] = await box
    .pi()
    .prompt(call("pions_send", { operationId: reply.operationId, message: "next" }), call("pions_wait"));
  expect([followed.text, box.model.workerRequests.at(-1).users]).toEqual(["answer: next", ["t", "next"]]);
});

test("a model that is always refused, always stops short or never speaks gets a small fixed number of requests, and no success", async () => {
  const box = await sandbox();
  const always = (step) => Array(99).fill(step);
  const scripts = {
    short: always(cut("x", 1)),
    silent: always(""),
    refused: always({ status: 401, error: "bad key" }),
    cutCalls: always({ ...call("write", { path: "f" }), ...cut("") }),
  };
  const replies = await delegateAll(box, scripts);
  expect(replies.map(({ error }) => error)).toEqual(["truncated", "no_answer", "provider_error", "truncated"]);
  expect(Object.keys(scripts).map((task) => requestsFor(box, task).length)).toEqual([4, 4, 1, 4]);
  expect(replies[0]).toMatchObject({ isError: true, partial: true, text: "xxxx" });
});

test("real progress resets the count, and a passing error is continued once Pi's own retries are spent", async () => {
  const box = await sandbox();
  const [installation, flaky] = await delegateAll(box, {
    installation: ["", "", "", bash("true"), "", "", "", "at last"],
    flaky: [...Array(4).fill({ status: 500, error: "internal error" }), "recovered"],
  });
  expect([installation.text, flaky.text, guardsOf(box, flaky.operationId)]).toEqual([
    "at last",
    "recovered",
    ["continuation: continued (transient)"],
  ]);
});

longTest("a length stop with no room left compacts instead of continuing", async () => {
  const box = await sandbox({ settings: { compaction: { enabled: false, keepRecentTokens: 10 } } });
  box.model.fallback = () => "The answer.";
  const [reply] = await delegateAll(box, {
    t: [bash("seq 300"), bash("seq 200"), { text: "I", finish: "length", usage: { input: 190_000, output: 2 } }],
  });
  expect([reply.text, guardsOf(box, reply.operationId)]).toEqual([
    "The answer.",
    ["continuation: compacted, as the context was full", "continuation: continued (compaction)"],
  ]);
  expect(box.model.workerRequests.at(-1).users[0]).toContain("A summary.");
});

test("a tool that fails again and again is steered twice and then ends the worker, which a follow-up resumes; polling is left alone", async () => {
  const box = await sandbox({ config: { guards: { loops: { cooldownSeconds: 0 } } } });
  const numbered = (make) => Array.from({ length: 60 }, (_, number) => make(number));
  const [looping, polling] = await delegateAll(box, {
    looping: numbered((number) => call("read", { path: `missing-${number}` })),
    polling: [...numbered(() => bash("echo x >> polls; wc -l polls")).slice(0, 30), "done"],
  });
  expect([looping.error, polling.text, guardsOf(box, polling.operationId)]).toEqual(["looping", "done", []]);
  expect(guardsOf(box, looping.operationId)).toEqual(
    ["steered", "steered", "gave up"].map((action) => `loops: ${action}: read failed 12 times running`),
  );
  expect([
    requestsFor(box, "looping").length,
    occurrences(requestsFor(box, "looping").at(-1), "going in circles"),
  ]).toEqual([36, 2]);
  const message = box.model.script("Stop reading.", "Stopped.");
  expect(
    (await box.pi().prompt(call("pions_send", { operationId: looping.operationId, message }), call("pions_wait")))[1]
      .text,
  ).toBe("Stopped.");
});

test("with the default settings, 200 quick reads of missing files end as looping", async () => {
  const box = await sandbox();
  const reads = Array.from({ length: 200 }, (_, number) => call("read", { path: `missing-${number}` }));
  const [reply] = await delegateAll(box, { reads });
  expect(reply.error).toBe("looping");
  expect(requestsFor(box, "reads")).toHaveLength(60);
});

longTest("slow polls, commands that print the same line and searches that find nothing are left alone", async () => {
  const box = await sandbox();
  const job = (length, make) => [...Array.from({ length }, (_, number) => make(number)), "done"];
  const replies = await delegateAll(box, {
    polls: job(4, () => bash("sleep 2; echo in_progress")),
    migration: job(26, (number) => bash(`touch step-${number}; echo migrated`)),
    searches: job(14, (number) => bash(`grep -n 'name${number}' /dev/null`)),
  });
  expect(replies.map(({ text }) => text)).toEqual(["done", "done", "done"]);
  expect(replies.flatMap(({ operationId }) => guardsOf(box, operationId))).toEqual([]);
});

const timeouts = ({ results }) => results.map((text) => /timed out after/.test(text)).join();
const leftBy = (box, id) =>
  box
    .record(id, "ended")
    .stop.leftRunning.map(({ name }) => name)
    .sort();

test("a command that leaves a loop holding its pipes and ignoring SIGTERM times out, the loop is gone, and the worker goes on", async () => {
  const box = await sandbox({ config: { guards: { shellTimeout: { seconds: 2 } } } });
  const loop = "(trap '' TERM; while :; do echo tick; sleep 0.02; done) &";
  const escaped = (pause) =>
    `perl -MPOSIX -e 'setsid; $SIG{TERM} = $SIG{PIPE} = "IGNORE"; $| = 1; while (1) { print "tock\\n"; select undef, undef, undef, ${pause} }' & wait`;
  const raised = {
    calls: [
      ["set_next_tool_timeout", { seconds: 20 }],
      ["bash", { command: "sleep 2.3; echo survived" }],
    ],
  };
  const [held, exited, longer] = await delegateAll(box, {
    held: [bash(`${loop} wait`), bash(escaped(0.02), { timeout: 0.5 }), bash(escaped(5), { timeout: 0.5 }), timeouts],
    exited: [bash(loop), ({ results }) => results[0].slice(-1000)],
    longer: [raised, bash("echo quick", { timeout: 500 }), ({ results }) => results.slice(1).join("|")],
  });
  expect([held.text, leftBy(box, held.operationId)]).toEqual(["true,true,true", []]);
  // Once the shell has exited, Pi itself ends the call if a busy machine holds the loop up for 100 ms.
  expect(exited.text).toMatch(/tick\s*$|no output|The shell exited.*Warning: shell commands are limited to 2 s/s);
  expect(longer.text).toMatch(/^survived\n\|quick\n+Warning: shell commands are limited to 2 s/);
  expect(guardsOf(box, longer.operationId)).toEqual([
    "shellTimeout: raised the next timeout to 20 s",
    "shellTimeout: clamped a timeout of 500 s to 2 s",
  ]);
  await expect.poll(() => othersThan(box)).toEqual(["pi"]);
});

test("a timeout spares what other commands left running, and what that starts meanwhile", async () => {
  const box = await sandbox();
  const [reply] = await delegateAll(box, {
    t: [
      bash("mkfifo go; (read <go; sleep 600 | cat) >/dev/null 2>&1 &"),
      bash("echo >go; sleep 600", { timeout: 1 }),
      {
        calls: [
          ["bash", { command: "tail -f /dev/null &" }],
          ["bash", { command: "sleep 600", timeout: 0.5 }],
        ],
      },
      timeouts,
    ],
  });
  expect([reply.text, leftBy(box, reply.operationId)]).toEqual([
    "false,true,false,true",
    ["bash", "cat", "sleep", "tail"],
  ]);
});

test.each([
  ["refused", { status: 400, error: "I will not." }],
  ["empty", ""],
])(
  "with a session twice the window and summaries %s, the next request fits, attempts are bounded, and the loss is disclosed",
  async (_case, summary) => {
    const box = await sandbox({
      models: { contextWindow: 20_000, maxTokens: 2000 },
      settings: { compaction: { reserveTokens: 2000, keepRecentTokens: 4000 } },
    });
    const overflow = { status: 400, error: "This model's maximum context length is 20000 tokens." };
    box.model.summarise = () => summary;
    box.model.fallback = ({ isWorker, bytes }) => (isWorker && bytes / 4 > 18_000 ? overflow : "It fits.");
    const [reply] = await delegateAll(box, {
      "Audit the logs.": Array.from({ length: 20 }, (_, number) =>
        bash(`seq ${number}000 ${number}999 | tr '\\n' ' '; seq 800`),
      ),
    });
    const last = box.model.workerRequests.at(-1);
    expect([reply.text, last.users.join("\n")]).toEqual([
      "It fits.",
      expect.stringMatching(/\d+ earlier messages could not be summarised.*Audit the logs\./s),
    ]);
    expect(guardsOf(box, reply.operationId)).toContainEqual(
      expect.stringMatching(/^compaction: .* [1-9]\d* of them dropped/),
    );
    expect(box.model.requests.filter(({ tools }) => tools.length === 0).length).toBeLessThanOrEqual(12);
  },
);

test("when Pi's own summaries are too large to ask for, slices written by the configured model fallback the session", async () => {
  const config = { guards: { compaction: { sliceTokens: 2000, model: { provider: "scripted", id: "b" } } } };
  const box = await sandbox({ config, settings: { compaction: { keepRecentTokens: 500 } } });
  const overflow = { status: 400, error: "This model's maximum context length is 200000 tokens." };
  let slices = 0;
  box.model.summarise = ({ body, last }) =>
    body.model === "b" ? `fold ${++slices} after [${/fold \d/.exec(last) ?? ""}]` : overflow;
  box.model.fallback = ({ isWorker, users }) => (isWorker && !users[0].includes("fold") ? overflow : "Rescued.");
  const [reply] = await delegateAll(box, {
    t: Array.from({ length: 6 }, (_, number) => bash(`seq ${number}000 ${number}500`)),
  });
  expect([reply.text, box.model.workerRequests.at(-1).users[0]]).toEqual([
    "Rescued.",
    expect.stringContaining("fold 2 after [fold 1]"),
  ]);
  expect(guardsOf(box, reply.operationId)).toContainEqual(expect.stringMatching(/ 0 of them dropped/));
});

longTest(
  "a kept tail that is too large by itself is summarised, and a passing outage of the summariser drops nothing",
  async () => {
    const box = await sandbox({
      models: { contextWindow: 14_000, maxTokens: 2000 },
      settings: { compaction: { reserveTokens: 100, keepRecentTokens: 100 } },
    });
    const overflow = { status: 400, error: "This model's maximum context length is 14000 tokens." };
    box.model.fallback = ({ isWorker, bytes }) => (isWorker && bytes > 30_000 ? overflow : "It fits.");
    const script = [bash("seq 5"), bash("head -c 45000 /dev/zero | tr '\\0' x")];
    expect((await delegateAll(box, { t: script }))[0].text).toBe("It fits.");

    box.model.summarise = () => ({ status: 503, error: "overloaded" });
    const [{ operationId, error }] = await delegateAll(box, { t: script });
    expect([error, guardsOf(box, operationId).join()]).toEqual([
      "provider_error",
      expect.not.stringContaining("dropped"),
    ]);
  },
);

test("requirements are marked by the worker and stored beside its answer, which they never replace or prevent", async () => {
  const box = await sandbox({ settings: { compaction: { keepRecentTokens: 10 } } });
  const mark = (...statuses) =>
    call("report_requirements", {
      verdicts: statuses.map((status, index) => ({ number: index + 1, status, evidence: "seen" })),
    });
  const replies = await delegateAll(
    box,
    {
      diligent: [mark("met", "met"), "All fine."],
      forgetful: ["The real answer.", mark("met", "met"), "Marked."],
      malformed: [
        "Still an answer.",
        call("report_requirements", { verdicts: "yes" }),
        "Hm.",
        { status: 400, error: "gone" },
      ],
      cut: [cut("One, "), { text: "two.", ...mark("met", "met") }, "Done."],
      reworded: [
        "In English.",
        call("report_requirements", { ...mark("met", "met").calls[0][1], replacesAnswer: true }),
        "En français.",
      ],
      honest: [
        mark("met", "not_met"),
        "First try.",
        bash("true"),
        mark("met", "partly_met"),
        "Second try.",
        "No more.",
      ],
    },
    { requirements: ["Tests pass", "Docs agree"] },
  );
  const outcomes = replies.map(({ text, state, operationId }) => [
    text,
    state,
    box
      .record(operationId, "accepted")
      .verdicts.map(({ status }) => status)
      .join(),
  ]);
  expect(outcomes).toEqual([
    ["All fine.", "completed", "met,met"],
    ["The real answer.", "completed", "met,met"],
    ["Still an answer.", "completed", "unmarked,unmarked"],
    ["One, two.\n\nDone.", "completed", "met,met"],
    ["En français.", "completed", "met,met"],
    ["First try.\n\nSecond try.", "completed", "met,partly_met"],
  ]);
  expect(["diligent", "honest"].map((task) => requestsFor(box, task).length)).toEqual([2, 6]);
  for (const text of [replies[5].texts[1], (await box.cli("show", replies[5].operationId)).stdout])
    expect(text).toMatch(/own claim.*partly met: Docs agree \(seen\)/s);
});

test("a worker still sees its requirements after a compaction", async () => {
  const box = await sandbox({ settings: { compaction: { keepRecentTokens: 10 } } });
  const held = gate();
  box.model.fallback = ({ isWorker }) => (isWorker ? held : "ok");
  const task = box.model.script("t", bash("seq 300"), { ...bash("seq 200"), usage: { input: 199_000 } });
  await box.pi().background(task, { requirements: ["Docs agree"] });
  expect(await held.reached).toMatchObject({
    users: [expect.stringContaining("A summary.")],
    system: expect.stringContaining("1. Docs agree"),
  });
});
