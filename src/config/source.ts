import { readFileSync, statSync } from "node:fs";
import { closest } from "fastest-levenshtein";
import type * as v from "valibot";
import { oneLine } from "../base/plain.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { MAX_CONFIG_BYTES } from "../operation/limits.ts";

export function invalidConfig(path: string, line: number | undefined, problem: string): Refusal {
  return new Refusal("invalid_config", `${path}${line ? `:${line}` : ""}: ${oneLine(problem, 500)}`);
}

/** The text of a file that a person wrote, without its byte order mark. Undefined when there is no such file. */
export function readSource(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw invalidConfig(path, undefined, "This is not a regular file.");
  if (stats.size > MAX_CONFIG_BYTES)
    throw invalidConfig(path, undefined, "The file is larger than the limit of 1 MiB.");
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw invalidConfig(path, undefined, `The file cannot be read as UTF-8 text (${messageOf(error)}).`);
  }
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}

/** A word from a fixed list means the same in any letter case and with spaces around it. */
export function asKeyword(value: unknown): unknown {
  return typeof value === "string" ? value.trim().toLowerCase() : value;
}

export function keysOf(issue: v.BaseIssue<unknown>): (string | number)[] {
  return (issue.path ?? []).map(({ key }) => (typeof key === "number" ? key : String(key)));
}

/** Says what is wrong with a value. For an unknown key, it names the nearest one that `schema` has there. */
export function explainIssue(schema: object, issue: v.BaseIssue<unknown>): string {
  if (issue.type === "check") return issue.message;
  const keys = keysOf(issue);
  const name = keys.length > 0 ? `"${oneLine(keys.join("."), 100)}"` : "The content";
  if (issue.expected === "never") {
    const known = Object.keys(
      keys.slice(0, -1).reduce((entries, key) => entriesOf(Reflect.get(entries, key)), entriesOf(schema)),
    );
    const nearest = known.length > 0 ? ` The nearest known one is "${closest(String(keys.at(-1)), known)}".` : "";
    return `Unknown key ${name}.${nearest}`;
  }
  if (issue.received === "undefined") return `${name} is required.`;
  if (issue.message.startsWith("must ")) return `${name} ${issue.message}.`;
  if (issue.type.endsWith("_length")) return `The length of ${name} must be ${issue.expected}, not ${issue.received}.`;
  if (issue.type === "integer") return `${name} must be a whole number, not ${issue.received}.`;
  // Valibot calls an object without a prototype, as the JSON parser makes them, `null`.
  const received = issue.received === "null" && issue.input !== null ? "Object" : issue.received;
  return `${name} must be ${issue.expected}, not ${oneLine(received, 80)}.`;
}

function entriesOf(schema: unknown): object {
  if (typeof schema !== "object" || schema === null) return {};
  if ("wrapped" in schema) return entriesOf(schema.wrapped);
  return "entries" in schema && typeof schema.entries === "object" ? (schema.entries ?? {}) : {};
}
