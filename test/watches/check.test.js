import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseOutput, runCheck } from "../../src/extension/watches/check.ts";
import { holdsCredential } from "../../src/extension/watches/spec.ts";
import { processTable } from "../../src/process/table.ts";
import { temporaryFolder } from "../support/operations.js";

const run = (command, args, { cursor = null, ...more } = {}) =>
  runCheck(
    { command, args, cwd: "/", timeoutSeconds: 20, ...more },
    { monitorId: "m", cursor },
    new AbortController().signal,
  );
const example = (name, args, cursor) =>
  run(process.execPath, [join(import.meta.dirname, "../../skills/pions-watch/checks", name), ...args], { cursor });
const withEvent = (event) => JSON.stringify({ state: "ok", events: [{ id: "a", summary: "s", ...event }] });

test.each([
  ["an unknown field", '{"state":"ok","events":[],"extra":1}', /Unknown key "extra"/],
  ["an unknown field in an event", withEvent({ level: 1 }), /events.0.level/],
  ["two objects", '{"state":"ok","events":[]}{}', /not one JSON object/],
  ["no events", '{"state":"ok"}', /"events" is required/],
  ["33 events", JSON.stringify({ state: "ok", events: Array(33).fill({ id: "a", summary: "s" }) }), /<=32/],
  ["a long id", withEvent({ id: "x".repeat(257) }), /<=256/],
  ["a control character in an id", withEvent({ id: "a\nb" }), /control character/],
  ["a long summary", withEvent({ summary: "x".repeat(501) }), /<=500/],
  ["too much data", withEvent({ data: { x: "é".repeat(4096) } }), /8,192 bytes/],
  ["a long cursor", JSON.stringify({ state: "ok", events: [], cursor: "x".repeat(4097) }), /<=4096/],
  ["an error state", '{"state":"error","summary":"no network"}', /^no network$/],
])("output with %s is a failed check, never an event", (_case, stdout, summary) => {
  expect(parseOutput(stdout)).toEqual({ state: "error", summary: expect.stringMatching(summary) });
});

test("a check gets one line of input, and its arguments untouched by a shell", async () => {
  const script =
    'console.log(JSON.stringify({state:"ok",events:[{id:process.argv[1],summary:fs.readFileSync(0,"utf8")}]}))';
  const { events } = await run(process.execPath, ["-e", script, "$(id) *"], { cursor: "7" });
  expect(events).toEqual([{ id: "$(id) *", summary: '{"monitorId":"m","cursor":"7"}\n' }]);
});

test.each([
  ["exits with 3", ["sh", ["-c", `echo '${withEvent()}'; echo oops >&2; exit 3`]], /status 3. oops/],
  ["does not exist", ["/no/such/check", []], /could not be run.*ENOENT/],
  ["prints without end", ["sh", ["-c", "yes >&2"]], /more than 64 KiB/],
])("a check that %s has failed", async (_case, command, summary) => {
  expect(await run(...command)).toEqual({ state: "error", summary: expect.stringMatching(summary) });
});

test("a timeout ends all that the check started, even what ignores SIGTERM or has no environment", async () => {
  const cwd = temporaryFolder();
  const script = "(env -i /bin/sleep 60 & echo $! >> pids); (trap '' TERM; exec sleep 60) & echo $! >> pids; wait";
  expect((await run("sh", ["-c", script], { cwd, timeoutSeconds: 0.5 })).summary).toMatch(/longer than 0.5 s/);
  const states = readFileSync(join(cwd, "pids"), "utf8")
    .trim()
    .split("\n")
    .map((pid) => processTable.entry(Number(pid))?.state ?? "Z");
  expect(states).toEqual(["Z", "Z"]);
});

test("what a check leaves behind ends with it, and does not hold up its result", async () => {
  const { events } = await run("sh", ["-c", `sleep 60 & echo '${withEvent({ id: "PID" })}' | sed "s/PID/$!/"`]);
  await expect.poll(() => processTable.entry(Number(events[0].id))?.state ?? "Z").toBe("Z");
});

test("arguments that plainly hold a credential are told from those that only speak of one", () => {
  const secret = [
    ["--token", "abc123"],
    ["--api-key=abc"],
    ["-H", "Authorization: Bearer abcdefgh12"],
    ["https://me:pw@host/"],
    ["https://h/?access_token=x"],
    [`ghp_${"a".repeat(30)}`],
    ["-u", "me:pw"],
  ];
  const harmless = [
    ["--token-file", "/run/token"],
    ["-c", 'curl -H "Authorization: Bearer $TOKEN" h'],
    ["--token=$TOKEN"],
    ["https://host:8080/a@b"],
    ["grep", "password", "log"],
    ["--max-tokens", "5"],
  ];
  expect([secret.filter((args) => !holdsCredential(args)), harmless.filter(holdsCredential)]).toEqual([[], []]);
});

test("the example check for a file reports its appearance and each change", async () => {
  const path = join(temporaryFolder(), "report");
  expect((await example("file.mjs", [path])).events).toEqual([]);
  const idAfter = async (text) => {
    if (text) writeFileSync(path, text);
    return (await example("file.mjs", [path])).events[0].id;
  };
  const ids = [await idAfter("a"), await idAfter(), await idAfter("bb")];
  expect([ids[1] === ids[0], ids[2] === ids[0]]).toEqual([true, false]);
});

test("the example check for a process reports its end", async () => {
  const child = spawn("sleep", ["60"]);
  expect((await example("process.mjs", [String(child.pid)])).events).toEqual([]);
  child.kill();
  await once(child, "exit");
  expect((await example("process.mjs", [String(child.pid)])).events).toHaveLength(1);
});

test("the example check for HTTP reports each arrival at the wanted status as a new event", async () => {
  const statuses = [503, 200, 200, 503, 200];
  const server = createServer((_request, response) => response.writeHead(statuses.shift()).end("body"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const ids = [];
  for (let cursor; statuses.length > 0; ) {
    const result = await example("http.mjs", [`http://127.0.0.1:${server.address().port}/`, "200"], cursor);
    ids.push(result.events[0]?.id);
    ({ cursor } = result);
  }
  expect(ids).toEqual([undefined, "2-200", undefined, undefined, "4-200"]);
});
