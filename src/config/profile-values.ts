import { distance } from "fastest-levenshtein";
import * as v from "valibot";
import { Refusal } from "../base/refusal.ts";
import type { Reading } from "./profile-fields.ts";
import { asKeyword, explainIssue } from "./source.ts";

/** Throws a Refusal that says what is wrong with the value. The caller adds the file and the line. */
export type KeyReader = (key: string, value: unknown) => Reading;

export function reader<Schema extends v.GenericSchema>(
  schema: Schema,
  toReading: (value: v.InferOutput<Schema>, key: string) => Reading,
): KeyReader {
  return (key, value) => {
    const parsed = v.safeParse(schema, value);
    if (parsed.success) return toReading(parsed.output, key);
    // A key with nothing after it says nothing, unless it is a list.
    if (value === null) return {};
    const [issue] = parsed.issues;
    // Each union here carries its own wording, since valibot's would list schema types.
    if (issue.type === "union") throw new Refusal("invalid_config", `"${key}" must be ${issue.message}.`);
    const outer: v.ObjectPathItem = { type: "object", origin: "value", input: {}, key, value };
    const problem = explainIssue({ entries: { [key]: schema } }, { ...issue, path: [outer, ...(issue.path ?? [])] });
    throw new Refusal("invalid_config", problem);
  };
}

export function cannotHonour(what: string): Refusal {
  const problem = `"${what}" would restrict the worker, and Pions cannot honour it.`;
  return new Refusal("invalid_config", `${problem} Remove it, or use "tools" or "limits".`);
}

/** `max_turns`, `max-turns` and `maxTurns` are one key. */
export const foldKey = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");

/** Whether `given` is `word` mistyped: its letters in another order, or one of them wrong (two, in a long word). */
export function isSlipFor(word: string, given: string): boolean {
  if (given === word) return false;
  const sorted = (letters: string): string => [...letters].sort().join("");
  return distance(word, given) <= (word.length > 6 ? 2 : 1) || sorted(word) === sorted(given);
}

function asFlag(value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (/^(true|yes|on)$/i.test(value.trim())) return true;
  if (/^(false|no|off|none)$/i.test(value.trim())) return false;
  return value;
}

const asNumber = (value: unknown): unknown =>
  typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value;

function splitAtCommas(given: string | string[] | null): string[] {
  const items = [given ?? []].flat().flatMap((item) => item.split(","));
  return items.map((item) => item.trim()).filter(Boolean);
}

export const Text = v.pipe(v.string(), v.trim());
export const Flag = v.pipe(v.unknown(), v.transform(asFlag), v.boolean());
export const Count = v.pipe(v.unknown(), v.transform(asNumber), v.number(), v.integer(), v.minValue(0));
export const Strings = v.union([v.array(v.string()), v.string(), v.null()]);
export const FlagOrNames = v.union(
  [Flag, v.pipe(Strings, v.transform(splitAtCommas))],
  "a list of names, true or false",
);

export function keyword<Schema extends v.GenericSchema>(schema: Schema) {
  return v.pipe(v.unknown(), v.transform(asKeyword), schema);
}
