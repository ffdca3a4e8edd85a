import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { settingsSchema } from "../../scripts/schema.mjs";
import { loadSettings } from "../../src/config/settings.ts";
import { temporaryFolder } from "../support/operations.js";

function load(project, user) {
  const folder = temporaryFolder();
  if (project !== undefined) writeFileSync(join(folder, ".pions.json"), project);
  if (user !== undefined) writeFileSync(join(folder, "pions.json"), user);
  return loadSettings(folder, folder);
}

const CLEAN = '{\n  "host": "embedded",\n  "thinkingLevel": "high"\n}\n';

test("no file is needed, and an empty one changes nothing", () => {
  expect(load()).toMatchObject({
    host: "auto",
    notify: "wake",
    maxWorkers: 8,
    maxDepth: 1,
    limits: {},
    diligence: false,
  });
  expect(load(" \n")).toEqual(load());
});

test("the repository's values go over the user's, key by key", () => {
  const user = '{"notify":"card","limits":{"turns":5,"minutes":9},"guards":{"loops":{"repeats":5}},"extensions":["a"]}';
  const settings = load('{"limits":{"turns":2},"guards":{"loops":{"failures":4}},"extensions":[]}', user);
  expect(settings).toMatchObject({ notify: "card", limits: { turns: 2, minutes: 9 }, extensions: [] });
  expect(settings.guards.loops).toMatchObject({ repeats: 5, failures: 4, window: 64 });
});

test.each([
  ["a byte order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["tabs", CLEAN.replaceAll("  ", "\t")],
  ["other case and spacing in values", CLEAN.replace('"embedded"', '" Embedded "').replace("high", "HIGH")],
  ["comments", `// mine\n${CLEAN.replace(",", ", /* note */")}`],
  ["a trailing comma", CLEAN.replace('"high"', '"high",')],
])("a file with %s reads like a clean one", (_case, text) => {
  expect(load(text)).toEqual(load(CLEAN));
});

test.each([
  ["an unknown key", '{\n"review": true}', /\.pions\.json:2: Unknown key "review"\. The nearest known one is "\w+"/],
  [
    "a misspelt inner key",
    '{"guards": {\n"loops": {\n"repeat": 2}}}',
    /:3: Unknown key "guards.loops.repeat".* "repeats"/,
  ],
  ["a listed model with a wrong key", '{"models": [{"id": "a/b"}]}', /:1: "models.0" must be "provider\/id", or \{/],
  ["a table for a list", '{"models": {"a/b": "note"}}', /"models" must be Array, not Object/],
  ["a wrong word", '{\n\n"host": "screen"}', /:3: "host" must be .*"herdr".*, not "screen"/],
  ["a wrong type", '{"maxWorkers": "8"}', /:1: "maxWorkers" must be number, not "8"/],
  ["a number out of range", '{"maxWorkers": 0}', /"maxWorkers" must be >=1, not 0/],
  ["half a model", '{\n"model": {"id": "x"}}', /:2: "model.provider" is required/],
  ["a repeated key", '{"host": "auto",\n"host": "herdr"}', /:2: The key "host" appears twice/],
  ["broken syntax", '{\n"host" "auto"}', /:2: This is not JSON \(ColonExpected\)/],
  ["no object", "[]", /must hold one JSON object/],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le"), /cannot be read as UTF-8/],
  ["more than 1 MiB", " ".repeat(2 ** 20 + 1), /limit of 1 MiB/],
])("a file with %s is refused, with the place and the cause", (_case, text, message) => {
  expect(() => load(text)).toThrow(
    expect.objectContaining({ code: "invalid_config", message: expect.stringMatching(message) }),
  );
});

test("the published JSON Schema is the one that the validating schema gives", () => {
  expect(JSON.parse(readFileSync(join(import.meta.dirname, "../../pions.schema.json"), "utf8"))).toEqual(
    settingsSchema(),
  );
});
