import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { isatty } from "node:tty";
import { messageOf, Refusal } from "../base/refusal.ts";
import { readSource } from "../config/source.ts";
import { MAX_SCHEMA_BYTES, MAX_TASK_BYTES } from "../operation/limits.ts";

export function isFromInput(given: string | undefined): given is "-" | undefined {
  return given === undefined || given === "-";
}

/** The argument, or else standard input. A terminal is read only when `-` asks for it. */
export async function readText(given: string | undefined, what: "task" | "message"): Promise<string> {
  const text = isFromInput(given) ? await readInput(given === "-" || !isatty(0), what) : given;
  if (text.trim() !== "") return text;
  throw new Refusal("invalid_input", `There is no ${what}. Give it as an argument, or on standard input.`);
}

async function readInput(isWanted: boolean, what: string): Promise<string> {
  const chunks: Buffer[] = [];
  let byteLength = 0;
  for await (const chunk of isWanted ? process.stdin : []) {
    chunks.push(chunk);
    byteLength += chunk.length;
    if (byteLength <= MAX_TASK_BYTES) continue;
    const next = "Put the bulk in a file and name the file.";
    throw new Refusal("invalid_input", `The ${what} is larger than the limit of 4 MiB. ${next}`);
  }
  const bytes = Buffer.concat(chunks);
  if (isUtf8(bytes)) return bytes.toString();
  throw new Refusal("invalid_input", `The ${what} on standard input is not UTF-8 text.`);
}

/** Indentation makes a file larger than its schema. */
const MAX_SCHEMA_FILE_BYTES = 16 * MAX_SCHEMA_BYTES;

export function readSchema(path: string): unknown {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw new Refusal("not_found", `There is no schema file ${path}.`);
  if (stats.size > MAX_SCHEMA_FILE_BYTES)
    throw new Refusal(
      "invalid_input",
      `${path} is far larger than a schema's limit of ${MAX_SCHEMA_BYTES / 1024} KiB.`,
    );
  const text = readSource(path) ?? "";
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Refusal("invalid_input", `${path} is not JSON: ${messageOf(error)}`);
  }
}
