import * as v from "valibot";

/** Undefined when the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The value in a JSON text, or undefined when the text is not JSON of that shape. */
export function parseAs<Schema extends v.GenericSchema>(
  schema: Schema,
  text: string | Buffer | undefined,
): v.InferOutput<Schema> | undefined {
  const parsed = v.safeParse(schema, parseJson(text?.toString() ?? ""));
  return parsed.success ? parsed.output : undefined;
}

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
