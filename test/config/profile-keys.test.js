import { parseFrontmatter } from "@earendil-works/pi-coding-agent";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseProfile } from "../../src/config/profile.ts";
import { ignoredKeysNote } from "../../src/config/profiles.ts";
import { BUILT_IN_TOOLS } from "../../src/operation/configuration.ts";
import { RUNS, SEED } from "../support/operations.js";

/** The given lines begin at line 3. */
const parse = (lines) => parseProfile("a.md", `---\nname: a\n${lines}\n---\nBody`, parseFrontmatter);

function fieldsOf(lines) {
  const { name, path, origin, systemPrompt, ignored, notes, lineOf, ...fields } = parse(lines);
  return fields;
}

const READING = ["read", "grep", "find", "ls"];
const NO_NESTING = { allowNestedSubagents: false };

test.each([
  ["tools: Read, Glob, LS, MultiEdit", { tools: ["read", "find", "ls", "edit"] }],
  ["tools: read grep", { tools: ["read", "grep"] }],
  ["tools: Read, Bash(*)", { tools: ["read", "bash"] }],
  ["tools: Read, Bash(git log, bash)", { tools: ["read"] }],
  ["tools: Read Bash (npm test) Grep", { tools: ["read", "grep"] }],
  ["tools: Read, Bash(git diff, write", { tools: ["read"] }],
  ["tools: Read, Task, Agent(helper)", { tools: ["read"] }],
  ["tools: WebFetch, NotebookEdit, mcp__db", { tools: ["WebFetch", "NotebookEdit", "mcp__db"] }],
  ["tools: all", {}],
  ["tools: *", {}],
  ["tools: none", { tools: [] }],
  ["tools: {}", { tools: [] }],
  ['tools: "*, search"', { tools: [...BUILT_IN_TOOLS, "search"] }],
  ['tools: "*, -bash"', { excludeTools: ["bash"] }],
  ["tools: { write: false, bash: false }", { excludeTools: ["write", "bash"] }],
  ['tools: { "*": false, read: true }', { tools: ["read"] }],
  ["tools: { deny: [edit] }", { excludeTools: ["edit"] }],
  ["tools: { allow: [read] }", { tools: ["read"] }],
  ["allowed-tools: Read", { tools: ["read"] }],
  ["deny-tools: write\ndisallowed_tools: Edit", { excludeTools: ["write", "edit"] }],
  ["disallowedTools: Bash(rm *)", { excludeTools: ["bash"] }],
  ["disallowedTools: Task", { excludeTools: ["Task"], ...NO_NESTING }],
  ["disallowedTools: mcp__my-db", { excludeTools: ["mcp__my-db", "mcp__my-db__*", "mcp__my_db__*"] }],
  ["excludeTools: lsp", { excludeTools: ["lsp"] }],
  ["readonly: true", { tools: READING }],
  ["readonly: false", {}],
  ["permissionMode: plan\ntools: Read, Bash", { tools: ["read"] }],
  ["permissionMode: acceptEdits", {}],
  ["sandbox_mode: read-only", { tools: READING }],
  ["max_turns: '7'", { limits: { turns: 7 } }],
  ["maxTurns: 0", {}],
  ['turnBudget: {"maxTurns":7,"graceTurns":2}', { limits: { turns: 7 } }],
  ["maxTurns: 7\nlimits: { turns: 9, costUsd: 1 }", { limits: { turns: 7, costUsd: 1 } }],
  ["timeoutMs: 90000", { limits: { minutes: 1.5 } }],
  ["maxSubagentDepth: 0\nallowNestedSubagents: true", NO_NESTING],
  ["spawning: false", NO_NESTING],
  ["allowed_subagents: scout", NO_NESTING],
  ["extensions: false", { extensions: [] }],
  ["extensions: true", {}],
  ["exclude_extensions: web", { extensions: [] }],
  ["isolation: worktree", { worktree: true }],
  ["isolation: off", {}],
  ["skills: one, two\nskill: three", { skills: ["one", "two", "three"] }],
  ["skills: true", {}],
  ["check: npm test", { check: "npm test" }],
  ["model:", {}],
  ["enabled: true", {}],
])("%j means %j", (lines, fields) => {
  expect(fieldsOf(lines)).toEqual(fields);
});

test.each([
  ["permissionMode: dontAsk", "would restrict"],
  ["hooks: { PreToolUse: [] }", "would restrict"],
  ["path_whitelist: docs", "would restrict"],
  ["allowBash: false", "would restrict"],
  ["capabilities: { tools: [read] }", "would restrict"],
  ["disallowedTools: Read(.env)", "would restrict"],
  ["tools: all except bash", 'not "except"'],
  ["tools: 3", '"tools" must be a list of tool names'],
  ["excludeTools: wirte", "is no tool"],
  ["raedonly: true", 'Did you mean "readOnly"'],
  ["isolation: container", '"isolation" must be "worktree" or "off"'],
  ["maxTurns: many", '"maxTurns" must be'],
  ["turnBudget: { graceTurns: 1 }", '"turnBudget.maxTurns" is required'],
  ["enabled: maybe", '"enabled" must be boolean'],
  ["Name: b", "appears twice"],
])("%j turns the profile off, with the line", (lines, cause) => {
  expect(() => parse(lines)).toThrow(new RegExp(`^a\\.md:3: .*${cause}`));
});

test("a person is told when a pattern costs the worker its tool", () => {
  expect(ignoredKeysNote(parse("tools: Read, Bash(git *)"))).toMatch(/^a\.md:3: The worker gets no bash/);
});

test("a field's line is that of the key that set it, under any name", () => {
  expect(parse("model: x\n\nmax_turns: 3").lineOf("limits")).toBe(5);
});

const DIALOGUE = 'description: Use it so: at once.\n<example>\nContext: A bug\nuser: "Fix it"\n</example>';

test("a description may run on as a sample dialogue, and the keys after it count", () => {
  const profile = parse(`${DIALOGUE}\ntools: read`);
  expect(profile).toMatchObject({ description: expect.stringMatching(/^Use it so: .*example>$/s), tools: ["read"] });
  expect(profile.lineOf("tools")).toBe(8);
});

test.each(["  tools: read", "tools = read", "tools:read"])("%j is never taken for part of a description", (line) => {
  expect(() => parse(`${DIALOGUE}\n${line}`)).toThrow(/^a\.md:\d+: /);
});

test("keys that restrict tools all hold, in any order", () => {
  const names = fc.subarray(BUILT_IN_TOOLS);
  const order = fc.shuffledSubarray([0, 1, 2], { minLength: 3 });
  const property = fc.property(names, names, fc.boolean(), order, (listed, allowed, isReadOnly, indexes) => {
    const lines = [`tools: [${listed}]`, `allowed-tools: [${allowed}]`, `readonly: ${isReadOnly}`];
    const { tools } = parse(indexes.map((index) => lines[index]).join("\n"));
    const expected = listed.filter((name) => allowed.includes(name) && (!isReadOnly || READING.includes(name)));
    expect(tools.toSorted()).toEqual(expected.toSorted());
  });
  fc.assert(property, { seed: SEED, numRuns: RUNS });
});
