import { getModels, getProviders } from "@earendil-works/pi-ai/compat";
import { resolveCliModel } from "@earendil-works/pi-coding-agent";
import { expect, test } from "vitest";
import { findModel, findProfileModel } from "../../src/pi/models.ts";

const ALL = getProviders().flatMap((provider) => getModels(provider));

function registryOf(models, providers) {
  return { getAll: () => models, hasConfiguredAuth: ({ provider }) => providers.includes(provider) };
}

const model = (provider, id) => ({ provider, id, name: id });

test.each([
  ["sonnet", "anthropic"],
  ["Opus", "anthropic"],
  ["anthropic/haiku", "anthropic"],
  ["sonnet", "openrouter"],
  ["haiku", "amazon-bedrock"],
  ["mini", "openai"],
])("%s with credentials for %s is the model that Pi's --model takes", (name, provider) => {
  const modelRuntime = { getModels: () => ALL, hasConfiguredAuth: (id) => id === provider };
  const pis = resolveCliModel({ cliModel: name, modelRuntime }).model;
  expect(findProfileModel(registryOf(ALL, [provider]), name)).toBe(pis);
});

test("an alias that only models without credentials match is refused", () => {
  expect(() => findProfileModel(registryOf(ALL, ["openai"]), "sonnet")).toThrow("credentials");
});

test("a model that is named in full is not swapped for a near one", () => {
  const registry = registryOf([model("a", "big"), model("b", "big-lite")], ["b"]);
  expect(() => findProfileModel(registry, "big")).toThrow("credentials");
});

test("the same model at two providers with credentials is not chosen between", () => {
  const registry = registryOf([model("a", "big-1"), model("b", "big-1")], ["a", "b"]);
  expect(() => findProfileModel(registry, "big")).toThrow("a/big-1, b/big-1");
});

test("a configuration file takes no alias", () => {
  expect(() => findModel(registryOf(ALL, ["anthropic"]), "sonnet")).toThrow("knows no model");
});
