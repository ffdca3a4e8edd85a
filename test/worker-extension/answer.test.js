import { expect, test } from "vitest";
import { MAX_RESULT_BYTES } from "../../src/operation/limits.ts";
import { Answer } from "../../worker-extension/answer.ts";

const said = (text, stopReason = "stop") => ({ content: [{ type: "text", text }], stopReason });

function outcomeOf(...messages) {
  const answer = new Answer();
  for (const message of messages) {
    answer.take(message);
    if (message.stopReason === "length") answer.continueLast();
  }
  return answer.outcome();
}

test("an answer of 64 MiB is a result, and one byte more is refused", () => {
  const most = "x".repeat(MAX_RESULT_BYTES);
  expect([outcomeOf(said(most)).failure, outcomeOf(said(`${most}x`))]).toMatchObject([
    undefined,
    { text: "", failure: { reason: "result_too_large" } },
  ]);
});

test("a cut answer that is followed by silence or an error is partial, never a success", () => {
  expect(outcomeOf(said("One, ", "length"), said(""))).toMatchObject({
    text: "One, ",
    failure: { reason: "truncated" },
  });
  expect(outcomeOf(said("One, ", "length"), said("tw", "error"))).toMatchObject({
    text: "One, ",
    failure: { reason: "provider_error" },
  });
});
