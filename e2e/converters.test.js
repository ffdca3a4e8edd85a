import { readFileSync } from "node:fs";
import { streamSimple } from "@earendil-works/pi-ai/compat";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { expect, test } from "vitest";
import { withoutCheckCalls } from "../worker-extension/proof/check-call.ts";
import { delegate, followUp } from "./support/changes.js";
import { sandbox } from "./support/test.js";

/** For each of Pi's converters: the model, and the list in its request with one entry for each turn. */
const PROVIDERS = [
  { api: "anthropic-messages", provider: "anthropic", id: "claude-sonnet-4-5", turnsOf: ({ messages }) => messages },
  { api: "openai-responses", provider: "openai", id: "gpt-5", turnsOf: ({ input }) => input },
  { api: "google-generative-ai", provider: "google", id: "gemini-3-pro-preview", turnsOf: ({ contents }) => contents },
];

/** The request that Pi would send. It is stopped before it leaves. */
async function requestFor({ api, provider, id }, messages, baseUrl) {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const model = {
    api,
    provider,
    id,
    name: id,
    baseUrl,
    reasoning: true,
    input: ["text"],
    cost,
    contextWindow: 200_000,
    maxTokens: 4096,
  };
  const own = messages.map((message) =>
    message.role === "assistant" ? { ...message, api, provider, model: id } : message,
  );
  let request;
  const onPayload = (payload) => {
    request = payload;
    throw new Error("stopped");
  };
  await streamSimple(model, { messages: convertToLlm(own) }, { apiKey: "none", onPayload }).result();
  return request;
}

test("after a failed check, a pass and a follow-up, every provider gets plain turns and no call that it did not make", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const first = await delegate(
    box,
    pi,
    { check: "test -e flag || { touch flag; false; }" },
    { text: "the answer" },
    "Done.",
  );
  await followUp(box, pi, first, "more");
  const entries = readFileSync(box.store.session(first.operationId), "utf8").trim().split("\n").map(JSON.parse);
  const said = entries.flatMap(({ message }) => (message && message.role !== "system" ? message : []));
  const upToFollowUp = said.slice(0, said.findLastIndex(({ role }) => role === "user") + 1);
  expect(upToFollowUp.filter(({ role }) => role === "toolResult")).toHaveLength(2);

  for (const provider of PROVIDERS) {
    const turns = provider.turnsOf(await requestFor(provider, withoutCheckCalls(upToFollowUp), box.model.url));
    expect(turns.map(({ role }) => role === "user")).toEqual([true, false, true, false, true]);
    expect(JSON.stringify(turns[2])).toContain("The check exited with status 1");
    expect(JSON.stringify(turns)).not.toMatch(/tool_use|tool_result|function_?call|functionResponse/i);
  }
});
