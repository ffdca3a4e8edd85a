// Finds what is wrong with a JSON Schema before a worker is started for it.

import * as v from "valibot";
import { isTable } from "../base/json.ts";
import type { AnswerSchema } from "./events.ts";
import { MAX_SCHEMA_BYTES } from "./limits.ts";

const MAX_DEPTH = 32;

const TypeName = v.picklist(["object", "array", "string", "number", "integer", "boolean", "null"]);
const Count = v.pipe(v.number(), v.integer(), v.minValue(0));
const Pattern = v.pipe(v.string(), v.check(isPattern, "is no regular expression"));
const Table = v.custom<Record<string, unknown>>(isTable, "must be an object");
const List = v.pipe(v.array(v.unknown()), v.minLength(1));

const ONE_SCHEMA = [
  "additionalProperties",
  "unevaluatedProperties",
  "propertyNames",
  "contains",
  "not",
  "if",
  "then",
  "else",
];
const SCHEMA_LIST = ["anyOf", "oneOf", "allOf", "prefixItems"];
const SCHEMA_TABLE = ["properties", "patternProperties", "$defs", "definitions"];
const COUNTS = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
const NUMBERS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
/** One of these must be at the top, or else anything would satisfy the schema. */
const CONSTRAINTS = ["type", "enum", "const", "$ref", "properties", "items", ...SCHEMA_LIST];

const each = (names: readonly string[], schema: v.GenericSchema) =>
  names.map((name): [string, v.GenericSchema] => [name, schema]);
const KEYWORDS = new Map<string, v.GenericSchema>([
  [
    "type",
    v.union([TypeName, v.pipe(v.array(TypeName), v.minLength(1))], `must be one of ${TypeName.options.join(", ")}`),
  ],
  ["required", v.array(v.string(), "must be a list of names")],
  ["enum", List],
  ["pattern", Pattern],
  ["uniqueItems", v.boolean()],
  ["$ref", v.string()],
  ...each(SCHEMA_LIST, List),
  ...each(SCHEMA_TABLE, Table),
  ...each(COUNTS, Count),
  ...each(NUMBERS, v.number()),
]);

function isPattern(text: string): boolean {
  try {
    return new RegExp(text, "u") instanceof RegExp;
  } catch {
    return false;
  }
}

function resolves(root: unknown, reference: string): boolean {
  const [start, ...steps] = reference.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  let found = root;
  for (const step of steps)
    found =
      typeof found === "object" && found !== null && Object.hasOwn(found, step) ? Reflect.get(found, step) : undefined;
  return start === "#" && found !== undefined;
}

function childrenOf(keyword: string, value: unknown): [string, unknown][] {
  const isMany =
    SCHEMA_LIST.includes(keyword) || SCHEMA_TABLE.includes(keyword) || (keyword === "items" && Array.isArray(value));
  if (isMany) return Object.entries(value ?? {}).map(([name, child]) => [`${keyword}.${name}`, child]);
  return keyword === "items" || ONE_SCHEMA.includes(keyword) ? [[keyword, value]] : [];
}

function* problemsIn(root: unknown, schema: unknown, path: readonly string[]): Generator<string> {
  const at = (...rest: string[]): string => `"${[...path, ...rest].join(".")}"`;
  if (typeof schema === "boolean") return;
  if (!isTable(schema)) return yield `${at()} must be a schema`;
  if (path.length > MAX_DEPTH) return yield `it is nested more than ${MAX_DEPTH} deep`;
  for (const [keyword, value] of Object.entries(schema)) {
    const [issue] = v.safeParse(KEYWORDS.get(keyword) ?? v.unknown(), value).issues ?? [];
    if (issue) yield `${at(keyword)}: ${issue.message}`;
    if (keyword === "$ref" && !resolves(root, String(value))) yield `${at(keyword)} must point into this schema`;
    for (const [name, child] of childrenOf(keyword, value)) yield* problemsIn(root, child, [...path, name]);
  }
}

export function findSchemaProblem(schema: AnswerSchema): string | undefined {
  if (new TextEncoder().encode(JSON.stringify(schema)).length > MAX_SCHEMA_BYTES)
    return `it is larger than the limit of ${MAX_SCHEMA_BYTES / 1024} KiB`;
  if (!CONSTRAINTS.some((keyword) => keyword in schema)) return 'it has no "type", so anything would satisfy it';
  const [problem] = problemsIn(schema, schema, []);
  return problem;
}
