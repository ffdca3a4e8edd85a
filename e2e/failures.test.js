import { expect, test } from "vitest";
import { bash, call, fixture, isAlive, longTest, sandbox, shortTimers } from "./support/test.js";

const OVERFLOW = { status: 400, error: "This model's maximum context length is 200000 tokens." };

test("two 500s, or an overflow and a summary, still end in one result: the last answer", async () => {
  const box = await sandbox({ settings: { compaction: { keepRecentTokens: 10 } } });
  const flaky = box.model.script(
    "flaky",
    { status: 500, error: "internal error" },
    { status: 500, error: "internal error" },
    "third time",
  );
  const full = box.model.script("full", bash("seq 500"), bash("seq 400"), OVERFLOW);
  box.model.fallback = ({ isWorker }) => (isWorker ? "after the summary" : "ok");
  const replies = await box.pi().prompt({ calls: [flaky, full].map((task) => ["pions_delegate", { task }]) });
  expect(replies.map(({ text }) => text)).toEqual(["third time", "after the summary"]);
  expect(replies.flatMap(({ operationId }) => box.record(operationId, "accepted").evidence.guards)).toEqual([]);
  expect(box.model.requests.some(({ tools }) => tools.length === 0)).toBe(true);
});

test("a provider's error is passed on in its own words, up to 4 KiB, with the cost so far, and is recorded", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const error = `Your plan forbids this model. ${"é".repeat(9000)}`;
  const reply = await pi.call("pions_delegate", { task: box.model.script("t", bash("true"), { status: 400, error }) });
  const { cause } = box.record(reply.operationId, "ended");
  expect(reply).toMatchObject({
    isError: true,
    state: "failed",
    error: "provider_error",
    texts: [expect.stringContaining(cause.message)],
  });
  expect([cause.message, Buffer.byteLength(cause.message) <= 4096]).toEqual([
    expect.stringContaining("Your plan forbids this model. éé"),
    true,
  ]);
  expect([box.model.workerRequests.length, (await pi.send("get_session_stats")).cost]).toEqual([
    2,
    expect.closeTo(3 * 0.002),
  ]);
  expect((await pi.call("pions_result", { operationId: reply.operationId })).error).toBe("not_accepted");
});

test("a worker with no credentials fails at once", async () => {
  const box = await sandbox({ config: { model: { provider: "keyless", id: "a" } } });
  const scripted = { baseUrl: box.model.url, api: "openai-completions", apiKey: "key", models: [{ id: "a" }] };
  box.write(`${box.agent}/models.json`, { providers: { scripted, keyless: { ...scripted, apiKey: "$UNSET_KEY" } } });
  const reply = await box.pi().call("pions_delegate", { task: "t" });
  expect([reply.error, box.model.workerRequests]).toEqual(["no_credentials", []]);
});

test("a worker does not fall back on a stored key when its caller was given another for this run", async () => {
  const box = await sandbox();
  const reply = await box
    .pi({ args: ["--model", "scripted/a", "--api-key", "for-this-run"] })
    .call("pions_delegate", { task: "t" });
  expect([reply.text, box.model.workerRequests]).toEqual([expect.stringMatching(/"scripted".*--api-key/), []]);
});

test("an extension that exits while loading fails the operation with its exit status and last output", async () => {
  const box = await sandbox();
  box.workerExtensions(["breaks-start.js"]);
  const reply = await box.pi().call("pions_delegate", { task: "t" });
  expect(reply).toMatchObject({
    state: "failed",
    error: "worker_exited",
    text: expect.stringMatching(/status 7.*the licence file is missing/s),
  });
});

longTest("a worker that has not begun after 60 s fails with its last output", async () => {
  const box = await sandbox();
  box.workerExtensions(["breaks-start.js"]);
  const reply = await box
    .pi({ env: { HANG_IN_START: "1", ...shortTimers({ 60000: 6000 }) } })
    .call("pions_delegate", { task: "t" });
  expect(reply).toMatchObject({
    state: "failed",
    error: "start_timeout",
    text: expect.stringMatching(/60 s.*breaks-start.js.*"skipExtensions".*Stuck at the door/s),
  });
});

test("a worker that lacks the provider's extension gets no task, even when it loads other extensions", async () => {
  const box = await sandbox();
  box.userConfig({ skipExtensions: [fixture("provider.js")] });
  box.workerExtensions(["provider.js", "permission.js"], {
    extensions: [fixture("permission.js")],
    model: { provider: "plugged", id: "p" },
  });
  const reply = await box.pi({ env: { MODEL_URL: box.model.url } }).call("pions_delegate", { task: "t" });
  expect([reply.text, box.model.workerRequests]).toEqual([expect.stringMatching(/"plugged".*"extensions"/), []]);
});

test.each([
  ["keeps a timer and a socket open", {}, undefined],
  ["hangs in its shutdown", { HANG_IN_SHUTDOWN: "1" }, "SIGKILL"],
])(
  "an extension that %s gets its shutdown, the answer stays accepted and the worker is stopped",
  async (_case, env, lastSignal) => {
    const box = await sandbox();
    box.workerExtensions(["lingers.js"]);
    const { operationId, text, state } = await box.pi({ env }).call("pions_delegate", { task: "t" });
    expect([text, state, box.read("shut-down"), box.record(operationId, "ended").stop.lastSignal]).toEqual([
      "answer: t",
      "completed",
      "yes",
      lastSignal,
    ]);
    expect(isAlive(box.record(operationId, "identified").placement.worker)).toBe(false);
  },
);

test("a run that an extension aborts fails as such, and is not taken for a person's pause", async () => {
  const box = await sandbox();
  box.workerExtensions(["gatekeeper.js"]);
  expect(
    (await box.pi().call("pions_delegate", { task: box.model.script("t", call("read", { path: "secret" })) })).error,
  ).toBe("aborted");
});
