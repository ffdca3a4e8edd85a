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
import type { Dispatcher } from "../dispatcher.ts";
import type { CallerSession } from "../session.ts";
import { rowRenderers } from "../views/rows.ts";
import { OUTPUT_SCHEMA, type Reply } from "./reply.ts";

/** What the tools of one Pi session work with. */
export interface Workplace {
  readonly session: CallerSession;
  readonly dispatcher: Dispatcher;
  /** As of the session's start, so that the tools' declarations never change under the prompt cache. */
  readonly profileNames: readonly string[];
}

export interface Call extends Workplace {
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
function withoutBlanks(input: unknown): unknown {
  if (typeof input !== "object" || input === null) return input;
  const isBlank = (value: unknown): boolean =>
    value === "" || value === null || value === 0 || (Array.isArray(value) && value.length === 0);
  return Object.fromEntries(Object.entries(input).filter(([, value]) => !isBlank(value)));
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
    overrideSchema: ({ jsonSchema: { default: _, ...rest } }) => rest,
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

export function register<Schema extends InputSchema>(
  pi: ExtensionAPI,
  current: () => Workplace | undefined,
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
    // Pi would answer bad input with a throw of its own. Input wrapped like this passes, and `execute` says what is wrong.
    prepareArguments(given) {
      const cleaned = withoutBlanks(given);
      if (v.is(input, cleaned)) return cleaned;
      const filler = (key: string): unknown => Reflect.get(input.entries[key] ?? {}, "options")?.[0] ?? "";
      return { ...Object.fromEntries((declaration.required ?? []).map((key) => [key, filler(key)])), rejected: given };
    },
    async execute(toolCallId, params, signal, onUpdate, ctx) {
      try {
        const workplace = current();
        if (!workplace)
          throw new Refusal("unavailable", "Pions did not start in this session. Run /reload to see why.");
        workplace.session.requireTrust();
        const given = v.is(v.object({ rejected: v.nonOptional(v.unknown()) }), params) ? params.rejected : params;
        const update = (partial: Reply): void => onUpdate?.(asResult(partial));
        const reply = await tool.run(parseInput(input, given), { ...workplace, toolCallId, ctx, signal, update });
        for (const key of reply.details.told ?? []) workplace.session.replied.add(key);
        return asResult(reply);
      } catch (error) {
        const { code, message } = asRefusal(error);
        return asResult({ blocks: [message], details: { error: code }, structured: { message }, isError: true });
      }
    },
  });
}
