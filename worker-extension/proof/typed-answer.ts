import { isDeepStrictEqual } from "node:util";
import type {
  AgentToolResult,
  AgentToolUpdateCallback,
  ExtensionAPI,
  ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { isAnswered } from "../../src/guards/final-check.ts";
import { ANSWER_TOOL } from "../../src/operation/configuration.ts";
import type { AnswerSchema } from "../../src/operation/events.ts";
import { MAX_ATTEMPTS } from "../../src/operation/limits.ts";
import { toolText, withMessage } from "../../src/pi/messages.ts";
import type { Assignment } from "../assignment.ts";
import { NO_DATA } from "./proof.ts";

const HOW = `Give your answer by calling ${ANSWER_TOOL}, alone and as your last step. Only what you give there is returned.`;

/** Providers take only a plain object as a tool's parameters. Any other schema becomes the one property of one. */
function parametersFor(schema: AnswerSchema): { parameters: object; isWrapped: boolean } {
  const isPlain =
    schema.type === "object" && !["anyOf", "oneOf", "allOf", "enum", "not"].some((keyword) => keyword in schema);
  if (isPlain) return { parameters: schema, isWrapped: false };
  const answer = JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', '"$ref":"#/properties/answer'));
  return { parameters: { type: "object", properties: { answer }, required: ["answer"] }, isWrapped: true };
}

/** `conclude` gives the tool's result once the answer fits. */
export function installTypedAnswer(
  pi: ExtensionAPI,
  assignment: Assignment,
  schema: AnswerSchema,
  mayRemind: () => boolean,
  conclude: (ctx: ExtensionToolContext, onUpdate?: AgentToolUpdateCallback) => Promise<AgentToolResult<undefined>>,
): void {
  const { proof, answer, collector } = assignment;
  const { parameters, isWrapped } = parametersFor(schema);
  const asWritten = new Map<string, unknown>();

  pi.registerTool({
    name: ANSWER_TOOL,
    label: "Answer",
    description: HOW,
    exposure: "model-only",
    executionMode: "sequential",
    parameters: Type.Unsafe<Record<string, unknown>>(parameters),
    async execute(id, given, _signal, onUpdate, ctx) {
      // Pi converts values to fit, as null to 0, which would be an answer that the worker never gave.
      if (!isDeepStrictEqual(given, asWritten.get(id)))
        return toolText("A value has another type than the schema gives it. Correct it.", true);
      asWritten.delete(id);
      answer.giveData(JSON.stringify(isWrapped ? given.answer : given));
      return conclude(ctx, onUpdate);
    },
  });
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.answer = HOW;
  });

  const countMisfit = (): boolean => {
    proof.misfits++;
    if (proof.misfits < MAX_ATTEMPTS)
      collector.guardActed("schema", `sent back for its answer (${proof.misfits} of ${MAX_ATTEMPTS - 1})`);
    return proof.misfits < MAX_ATTEMPTS;
  };
  pi.on("tool_execution_start", ({ toolName, toolCallId, args }) => {
    if (toolName === ANSWER_TOOL) asWritten.set(toolCallId, structuredClone(args));
  });
  pi.on("tool_execution_end", ({ toolCallId }, { signal }) => {
    const misfit = asWritten.get(toolCallId);
    if (!asWritten.delete(toolCallId) || signal?.aborted) return;
    answer.keepMisfit(JSON.stringify(misfit));
    if (!countMisfit()) assignment.dispatch({ type: "halt", cause: NO_DATA });
  });
  pi.on("agent_before_settle", (event) => {
    if (answer.hasData || !isAnswered(event) || !mayRemind() || !countMisfit()) return undefined;
    answer.sendBack();
    return withMessage(event, {
      customType: "pions-answer",
      content: `You have not answered yet. ${HOW}`,
      display: true,
    });
  });
}
