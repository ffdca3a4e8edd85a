import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getExamplesPath, parseFrontmatter } from "@earendil-works/pi-coding-agent";
import { expect, test } from "vitest";
import { narrow } from "../../src/config/narrow.ts";
import { describeProfiles } from "../../src/config/profile-catalogue.ts";
import { loadProfiles, pickProfile, profileFolders, usableProfiles } from "../../src/config/profiles.ts";
import { CONFIG, temporaryFolder } from "../support/operations.js";

function load(...layers) {
  const root = temporaryFolder();
  const folders = layers.map((files, index) => {
    mkdirSync(join(root, String(index), "team"), { recursive: true });
    for (const [name, text] of Object.entries(files)) writeFileSync(join(root, String(index), name), text);
    return join(root, String(index));
  });
  return loadProfiles(folders, parseFrontmatter);
}

const file = (...lines) => ["---", "name: reader", ...lines, "---", "Only read.", ""].join("\n");
const CLEAN = file("tools: read, grep", "thinking: low");
const read = (text) => ({ ...pickProfile(load({ "r.md": text }), "reader"), path: undefined, lineOf: undefined });

test.each([
  ["a byte order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["blank lines before the frontmatter", `\n\n${CLEAN}`],
  ["a title above the frontmatter", `# Reader\n\n${CLEAN}`],
  ["no-break spaces", CLEAN.replaceAll(": ", ":\u00a0")],
  ["a terminal's colours", file("\x1b[32mtools: read, grep\x1b[0m", "thinking: low")],
  ["a YAML list", file("tools:", "  - read", "  - grep", "thinking: low")],
  ["other case and spacing", file("Tools:   read ,grep, ", "thinking: ' LOW '")],
  ["comments", file("# mine", "tools: read, grep # no writing", "thinking: low")],
])("a profile with %s reads like a clean one", (_case, text) => {
  expect(read(text)).toEqual(read(CLEAN));
  expect(read(text)).toMatchObject({ tools: ["read", "grep"], thinking: "low", systemPrompt: "Only read." });
});

test.each([
  [
    "a restriction that Pions cannot honour",
    file("launcher: sandbox"),
    /r\.md:3: "launcher" would restrict the worker/,
  ],
  ["a misspelt restriction", file("model: x", "tool: read"), /r\.md:4: Unknown key "tool". Did you mean "tools"/],
  ["a misspelt exclusion", file("excludeTools: bsh"), /r\.md:3: "bsh" is no tool/],
  ["a wrong value", file("", "thinking: lots"), /r\.md:4: "thinking" must be/],
  ["a wrong limit", file("limits:", "  turn: 3"), /r\.md:3: Unknown key "limits.turn".*"turns"/],
  ["broken YAML", file("model: a: b"), /r\.md:3: The frontmatter is not valid YAML/],
  ["frontmatter that never ends", "---\nname: reader\ntools: read\nOnly read.", /r\.md:1: The file must begin/],
  ["a copy that nothing could hold", file("ephemeral: true", "context: fork"), /r\.md:3: .*cannot be ephemeral/],
])("a profile with %s is off, with the line and the cause, and the others stay", (_case, text, message) => {
  const profiles = load({ "r.md": text, "other.md": "---\ndescription: Fine\n---\n" });
  expect(() => pickProfile(profiles, "reader")).toThrow(message);
  expect(usableProfiles(profiles).map(({ name }) => name)).toEqual(["other"]);
});

test("the project's profile wins, and when it is broken the user's does not stand in", () => {
  expect(pickProfile(load({ "a.md": file("tools: bash") }, { "b.md": CLEAN }), "Reader").tools).toEqual([
    "read",
    "grep",
  ]);
  expect(() =>
    pickProfile(load({ "a.md": file("tools: bash") }, { "b.md": file("sandbox: docker") }), "reader"),
  ).toThrow("would restrict");
});

test("an empty `tools` means no tools, not all of them", () => {
  expect(read(file("tools:")).tools).toEqual([]);
});

test("keys of pi-subagents that restrict nothing are reported, and the profile loads", () => {
  const profile = read(
    file("systemPromptMode: replace", "inheritSkills: false", "output: notes.md", "excludeTools: bash"),
  );
  expect(profile).toMatchObject({ ignored: ["systemPromptMode", "inheritSkills", "output"], excludeTools: ["bash"] });
});

test("as in pi-subagents, a description may have a colon, agents may lie in subfolders, and chains are no agents", () => {
  const profiles = load({ "team/r.md": file("description: Use when: asked"), "flow.chain.md": "## scout" });
  expect([...profiles.values()]).toMatchObject([{ name: "reader", description: "Use when: asked" }]);
});

test("the agent files of Pi's subagent example load", () => {
  const profiles = loadProfiles([join(getExamplesPath(), "extensions/subagent/agents")], parseFrontmatter);
  expect(usableProfiles(profiles).map(({ name }) => name)).toEqual(["planner", "reviewer", "scout", "worker"]);
});

test("a file that is turned off hides the profile of its name, with no fault", () => {
  const profiles = load({ "a.md": CLEAN }, { "b.md": file("enabled: false", "launcher: sandbox") });
  expect([...profiles.values()]).toEqual([]);
});

test.each(["a.md", "z.md"])("a file that is turned off, as %s, may lie beside its replacement", (name) => {
  const profiles = load({ [name]: file("disabled: true"), "m.md": CLEAN });
  expect(pickProfile(profiles, "reader").tools).toEqual(["read", "grep"]);
});

test("notes beside the agents are no agents", () => {
  expect(load({ "README.md": "# Ours", "MODEL_NOTES.md": "Notes", "_draft.md": "Later" }).size).toBe(0);
});

test("an agent without frontmatter is reported, so that no other stands in", () => {
  const profiles = load({ "a.md": CLEAN }, { "reader.md": "tools: read\n\nOnly read." });
  expect(() => pickProfile(profiles, "reader")).toThrow("reader.md:1: The file must begin");
});

function loadWithBundled(agentFolder, project) {
  return loadProfiles(profileFolders(agentFolder, project, { bundled: true }), parseFrontmatter);
}

test("the bundled scout only reads, and the bundled reviewer has no tool that edits", () => {
  const clean = { origin: "bundled", ignored: [], notes: [] };
  expect([...loadWithBundled(temporaryFolder()).values()]).toMatchObject([
    { ...clean, name: "reviewer", tools: ["read", "grep", "find", "ls", "bash"] },
    { ...clean, name: "scout", tools: ["read", "grep", "find", "ls"] },
  ]);
});

test("the bundled profiles cost the model less than 130 bytes", () => {
  const catalogue = describeProfiles(usableProfiles(loadWithBundled(temporaryFolder())));
  expect(Buffer.byteLength(catalogue)).toBeLessThan(130);
});

test("a file of the same name replaces a bundled profile, which then says who wrote it", () => {
  const agentFolder = temporaryFolder();
  const repository = temporaryFolder();
  for (const path of [join(agentFolder, "agents/scout.md"), join(repository, ".pi/agents/reviewer.md")]) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "---\ntools: read\n---\n");
  }
  const profiles = loadWithBundled(agentFolder, { repository, cwd: repository });
  expect(pickProfile(profiles, "scout")).toMatchObject({ origin: "user", tools: ["read"] });
  expect(pickProfile(profiles, "reviewer")).toMatchObject({ origin: "project", tools: ["read"] });
});

test("a child never gets wider limits or depth than its parent", () => {
  const own = { ...CONFIG, limits: { turns: 5, costUsd: 1 }, maxDepth: 2 };
  const wide = { ...CONFIG, limits: { turns: 9, minutes: 3 }, maxDepth: 5 };
  expect(narrow(wide, own)).toEqual({ limits: { turns: 5, costUsd: 1, minutes: 3 }, maxDepth: 2 });
});
