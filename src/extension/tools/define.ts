import type {
  AgentToolResult,
  ExtensionAPI,
  ExtensionToolContext,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { toJsonSchema } from "@valibot/to-json-schema";
import { Type } from "typebox";
import * as v from "valibot";
import { asRefusal, Refusal } from "../../base/refusal.ts";
import { explainIssue } from "../../config/source.ts";
import { markTold } from "../notices/news.ts";
import type { CallerSession } from "../session.ts";
import { rowRenderers } from "../views/rows.ts";
import { OUTPUT_SCHEMA, type Reply } from "./reply.ts";

export interface Call {
  readonly session: CallerSession;
  readonly toolCallId: string;
  readonly ctx: ExtensionToolContext;
  readonly signal: AbortSignal | undefined;
  update(reply: Reply): void;
}

type InputSchema = v.StrictObjectSchema<v.ObjectEntries, undefined>;

export interface Tool<Schema extends InputSchema>
  extends Pick<ToolDefinition, "name" | "description" | "exposure" | "annotations"> {
  readonly input: Schema;
  /** Fields that are taken but not declared to the model. */
  readonly undeclared?: readonly string[];
  /** May throw a `Refusal`. */
  run(input: v.InferOutput<Schema>, call: Call): Promise<Reply>;
}

/** Models fill the fields that they do not use. */
function withoutBlanks(input: unknown, kept: readonly string[] = []): unknown {
  if (typeof input !== "object" || input === null) return input;
  const isBlank = (value: unknown): boolean =>
    value === "" || value === 0 || value === null || (typeof value === "object" && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(input).filter(([key, value]) => kept.includes(key) || !isBlank(value)));
}

export function parseInput<Schema extends InputSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const parsed = v.safeParse(schema, withoutBlanks(input));
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  throw new Refusal("invalid_input", explainIssue(schema, issue));
}

/** Every request carries the declarations, so they hold types and names only. Bounds are named when one is passed. */
function declare(schema: InputSchema, undeclared: readonly string[]): { properties: object; required?: string[] } {
  const ignoreActions = ["check", "integer", "min_value", "max_value", "min_length", "max_length", "trim"];
  const { properties = {}, required = [] } = toJsonSchema(schema, {
    ignoreActions,
    overrideSchema: ({ jsonSchema: { default: _, required, ...rest } }) =>
      required?.length ? { ...rest, required } : rest,
  });
  const declared = Object.fromEntries(Object.entries(properties).filter(([key]) => !undeclared.includes(key)));
  return required.length > 0 ? { properties: declared, required } : { properties: declared };
}

function asResult({ blocks, details, structured, isError }: Reply): AgentToolResult<unknown> {
  const json = (value: unknown) => JSON.parse(JSON.stringify(value));
  const content = blocks.map((text) => ({ type: "text" as const, text }));
  return {
    content,
    details: json(details),
    structuredContent: json({ ...details, told: undefined, ...structured }),
    isError,
  };
}

/** What `prepareArguments` has thrown in this turn. Pi makes a reply of it that has no details. */
const typeErrors = new Set<string>();

/** Gives the reply to a call with wrong types the same `error` as any other bad input has. */
export function labelTypeErrors(pi: ExtensionAPI): void {
  pi.on("message_end", ({ message }) => {
    const isOurs =
      message.role === "toolResult" &&
      message.content.some((part) => part.type === "text" && typeErrors.has(part.text));
    return isOurs ? { message: { ...message, details: { error: "invalid_input" } } } : undefined;
  });
  pi.on("turn_end", () => typeErrors.clear());
}

export function register<Schema extends InputSchema>(
  pi: ExtensionAPI,
  current: () => CallerSession | undefined,
  tool: Tool<Schema>,
): void {
  const { name, description, exposure, annotations, input } = tool;
  const declaration = declare(input, tool.undeclared ?? []);
  pi.registerTool({
    name,
    label: name,
    description,
    exposure,
    annotations,
    parameters: Type.Unsafe<unknown>({ type: "object", ...declaration }),
    outputSchema: Type.Unsafe(OUTPUT_SCHEMA),
    ...rowRenderers(name),
    // Pi checks only the declared types, and `execute` the rest. Where Pi would refuse, this says why in Pions' words.
    prepareArguments(given) {
      const cleaned = withoutBlanks(given, declaration.required);
      const issue = v
        .safeParse(input, cleaned)
        .issues?.find(({ kind, expected }) => kind === "schema" && expected !== "never");
      if (!issue) return cleaned;
      const message = explainIssue(input, issue);
      typeErrors.add(message);
      throw new Error(message);
    },
    async execute(toolCallId, params, signal, onUpdate, ctx) {
      try {
        const session = current();
        if (!session) throw new Refusal("unavailable", "Pions did not start in this session. Run /reload to see why.");
        session.caller.requireTrust();
        await session.recoverLandings();

        const update = (partial: Reply): void => onUpdate?.(asResult(partial));
        const reply = await tool.run(parseInput(input, params), { session, toolCallId, ctx, signal, update });
        for (const key of reply.details.told ?? []) session.ledger.replied.add(key);
        markTold(session.work.store, reply.details.told ?? []);
        return asResult(reply);
      } catch (error) {
        const { code, message } = asRefusal(error);
        return asResult({ blocks: [message], details: { error: code }, structured: { message }, isError: true });
      }
    },
  });
}
