import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { DEFAULT_SETTINGS } from "../../src/config/settings.ts";
import { installLoops } from "../../src/guards/loops.ts";

beforeEach(() => vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => vi.useRealTimers());

const times = (length, make) => Array.from({ length }, (_, index) => make(index)).flat();
const tool = (name, args, text, more) => ({ name, args, text, isError: false, ms: 20, ...more });
const sh = (command, text, more) => tool("bash", { command }, text, more);
const exits = (code, command, text, more) =>
  sh(command, `${text}\n\nCommand exited with code ${code}`, { isError: true, ...more });
const edit = (from, to) => tool("edit", { path: "a.ts", from, to }, "Edited.");
const readMissing = (n) => tool("read", { path: `missing-${n}` }, `ENOENT: missing-${n}`, { isError: true });
const SILENT = "(no output)";

/** Plays calls to the guard as Pi would report them, and gives its acts with the number of the call. */
function actsOn(calls, gapMs = 0) {
  const handlers = new Map();
  const acts = [];
  let at = 0;
  const pi = { on: (name, handler) => handlers.set(name, handler), sendMessage() {} };
  const acted = (_guard, action) => acts.push({ at, action });
  installLoops(pi, { settings: DEFAULT_SETTINGS.guards, acted, giveUp() {} });
  const emit = (name, event) => handlers.get(name)({ toolCallId: String(at), ...event }, {});
  for (const { name, args, text, isError, ms, gateMs = 0, dialogMs = 0 } of calls) {
    at++;
    emit("tool_execution_start", { toolName: name, args });
    vi.advanceTimersByTime(gateMs + dialogMs);
    if (gateMs + dialogMs > 0) emit("ui_prompt_end");
    vi.advanceTimersByTime(ms);
    emit("tool_execution_end", { toolName: name, result: { content: [{ text }] }, isError, durationMs: dialogMs + ms });
    vi.advanceTimersByTime(gapMs);
  }
  return acts;
}

const migration = times(40, (n) => sh(`./migrate ${n}`, "ok"));

const HONEST_JOBS = {
  "polling CI": times(60, () => sh("sleep 30; sh ci.sh", "in_progress", { ms: 30_000 })),
  "polling behind a gate": times(60, () => sh("sleep 5; sh ci.sh", "in_progress", { ms: 5000, gateMs: 60_000 })),
  "polling with the pause as its own call": times(60, () => [sh("sleep 30", SILENT, { ms: 30_000 }), sh("ci", "busy")]),
  "polling a check that fails until done": times(60, () =>
    exits(8, "sleep 30; gh pr checks", "pending", { ms: 30_000 }),
  ),
  "quick polling whose results change": times(200, (n) => [sh("sleep 0.1", SILENT), sh("wc -l log", `${n}`)]),
  "a migration whose steps print the same line": migration,
  "a migration that is run again from the start": [...migration, sh("./reset", "ok"), ...migration],
  "silent commands between the same passing tests": times(99, (n) => [sh(`sed -i ${n}d f`, SILENT), sh("test", "ok")]),
  "searches with grep": times(40, (n) => exits(1, `grep -rn "old${n}\\|a;b" src`, SILENT)),
  "searches with rg in a folder": times(40, (n) => exits(1, `cd src && rg 'x|y${n}' 2>&1`, SILENT)),
  "searches at the end of a pipeline": times(40, (n) => exits(1, `git log | grep -c fix${n}`, "0\n")),
  "searches under headings": times(40, (n) => exits(1, `echo uses && git grep name${n}`, "uses\n")),
  "searches with the grep tool": times(40, (n) => tool("grep", { pattern: `p${n}` }, "No matches found")),
  "searches with the find tool": times(40, (n) => tool("find", { pattern: `p${n}` }, "No files found")),
  "reading new files, even empty ones": times(200, (n) => tool("read", { path: `f${n}` }, "")),
  "rerunning a flaky test that takes seconds": times(60, (n) =>
    n % 3 ? exits(1, "npm test", "1 failed", { ms: 4000 }) : sh("npm test", "passed", { ms: 4000 }),
  ),
  "rerunning a quick test that prints its time": times(60, (n) => sh("npm test", `passed in ${n} ms`)),
  "test-driven edits": times(200, (n) => [edit(n, n + 1), exits(1, "npm test", "1 failed")]),
  "test-driven edits through the shell": times(99, (n) => [sh(`./patch ${n}`, "patched"), exits(1, "make", "red")]),
};

const REAL_LOOPS = {
  "quick reads of missing files": times(200, readMissing),
  "the same quick command": times(200, () => sh("git status", "clean")),
  "the same command with a growing timeout": times(200, (n) => tool("bash", { command: "ls", timeout: n }, "a")),
  "the same search that finds nothing": times(200, () => exits(1, "grep -r x src", SILENT)),
  "searches that are errors": times(200, (n) => exits(2, `grep x missing${n}`, "No such file")),
  "searches that never run": times(200, (n) => exits(1, `cd missing && grep x${n} f`, "cd: no such folder")),
  "a slow build that fails the same way": times(200, () => exits(2, "make", "error", { ms: 30_000 })),
  "retries against a dead server": times(200, () => exits(7, "sleep 2; curl localhost", "refused", { ms: 2000 })),
  "a command that times out": times(200, () =>
    sh("sleep 600", "Command timed out after 60 seconds", { isError: true, ms: 60_000 }),
  ),
  "a quick command behind a slow gate": times(200, () => sh("ls", "a", { gateMs: 10_000 })),
  "a quick tool that opens a dialog itself": times(200, () => sh("ls", "a", { dialogMs: 10_000 })),
  "an edit that is made and undone": times(99, () => [edit(1, 2), exits(1, "make", "red"), edit(2, 1)]),
  "a tour of the same 20 files": times(10, () => times(20, (n) => tool("read", { path: `f${n}` }, `text ${n}`))),
};

test.each(Object.entries(HONEST_JOBS))("%s is never steered", (_job, calls) => {
  expect(actsOn(calls)).toEqual([]);
});

test.each(Object.entries(REAL_LOOPS))("%s is steered twice and then ended", (_loop, calls) => {
  expect(actsOn(calls).map(({ action }) => action.split(":")[0])).toEqual(["steered", "steered", "gave up"]);
});

test.each([
  ["the same bash call gave the same result 3 times", times(3, () => sh("a", "r"))],
  ["read failed 12 times running", times(12, readMissing)],
  ["a cycle of 2 calls ran twice with the same results", times(2, () => [edit(1, 2), edit(2, 1)])],
  ["a cycle of 32 calls ran twice with the same results", times(2, () => times(32, (n) => sh(`c${n}`, `r${n}`)))],
  [
    "at least half of the last 24 calls gave a result that had been seen already",
    times(24, (n) => tool(`tool${n % 3}`, { n }, "Blocked.", { isError: true })),
  ],
])("the call that completes a pattern is told that %s", (pattern, calls) => {
  expect(actsOn(calls)).toEqual([{ at: calls.length, action: `steered: ${pattern}` }]);
});

const repeats = (length) => times(length, () => sh("a", "r"));

test("the quiet after a steer ends after 90 s", () => {
  expect(actsOn(repeats(21), 10_000).map(({ at }) => at)).toEqual([3, 12, 21]);
});

test("the quiet after a steer ends after 24 calls", () => {
  expect(actsOn(repeats(60)).map(({ at }) => at)).toEqual([3, 27, 51]);
});

test("progress starts the count of steers again", () => {
  const acts = actsOn(times(4, (n) => [...repeats(3), sh(`new ${n}`, "r")]));
  expect(acts.map(({ action }) => action.split(":")[0])).toEqual(Array(4).fill("steered"));
});
