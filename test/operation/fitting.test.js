import { expect, test } from "vitest";
import { decide } from "../../src/operation/decide.ts";
import { canRefit, fittingOf, withFitting } from "../../src/operation/fitting.ts";
import { apply } from "../../src/operation/state.ts";
import { CONFIG, requestOf, WORKER } from "../support/operations.js";

const MCP = { offeredTools: ["read", "mcp__one__ping"] };
const OTHER_MODEL = { model: { provider: "p", id: "other" } };
const FROM_EXTENSION = { providerFromExtension: true };

test.each([
  [
    "fewer tools, a prompt and limits",
    {},
    { offeredTools: ["read"], systemPrompt: "Look.", limits: { turns: 3 } },
    true,
  ],
  ["another model of its provider", {}, OTHER_MODEL, true],
  ["a tool that it lacks", { offeredTools: ["read"] }, {}, false],
  ["another provider", {}, { model: { provider: "q", id: "m" } }, false],
  ["another model of an extension's provider", FROM_EXTENSION, { ...FROM_EXTENSION, ...OTHER_MODEL }, false],
  ["the same MCP tools", MCP, { offeredTools: ["mcp__one__ping"] }, true],
  ["fewer MCP tools", MCP, { offeredTools: ["read"] }, false],
  ["the right to delegate", {}, { maxDepth: 2 }, false],
  ["the loss of that right", { maxDepth: 2 }, {}, false],
  ["other extensions", {}, { extensions: ["/gate.ts"] }, false],
  ["another folder", {}, { cwd: "/repo/sub" }, false],
  ["less trust", {}, { trusted: false }, false],
])("a booted worker and %s", (_name, booted, wanted, expected) => {
  expect(canRefit({ ...CONFIG, ...booted }, { ...CONFIG, ...wanted }, true)).toBe(expected);
});

test("a model that Pi does not list is had only by booting with it and its thinking level", () => {
  const wanted = [{ systemPrompt: "Look." }, OTHER_MODEL, { thinkingLevel: "high" }];
  expect(wanted.map((change) => canRefit(CONFIG, { ...CONFIG, ...change }, false))).toEqual([true, false, false]);
});

test("a fitting also takes away what it does not have", () => {
  expect(withFitting({ ...CONFIG, systemPrompt: "Look." }, fittingOf(CONFIG))).toEqual(CONFIG);
});

test("a worker with another fitting gets no task until it has come up with the one on record", () => {
  const resolved = { ...CONFIG, offeredTools: ["read"] };
  const operation = apply(undefined, requestOf(undefined, { resolved }));
  const hello = (config, tools) => {
    const worker = { ...WORKER, observed: { ...WORKER.observed, tools } };
    return decide(operation, { type: "hello", worker, fitting: fittingOf(config) });
  };
  expect(hello(CONFIG, CONFIG.offeredTools)).toEqual({ record: [], effects: ["refit"] });
  expect(hello(resolved, CONFIG.offeredTools).record).toMatchObject([{ cause: { reason: "invalid_config" } }]);
  expect(hello(resolved, ["read"])).toMatchObject({ record: [{ type: "identified" }], effects: ["instruct"] });
});
