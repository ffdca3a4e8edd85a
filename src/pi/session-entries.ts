import { createReadStream } from "node:fs";
import * as v from "valibot";
import { readTail } from "../base/files.ts";
import { parseAs } from "../base/json.ts";

const LINE_FEED = 0x0a;
/** Small enough for V8 to collect as young garbage, which keeps a long search flat in memory. */
const READ_BYTES = 48 * 1024;

const Content = v.union([
  v.string(),
  v.array(
    v.object({
      type: v.string(),
      text: v.optional(v.string()),
      name: v.optional(v.string()),
      arguments: v.optional(v.unknown()),
    }),
  ),
]);
const words = v.optional(v.string());
const Line = v.object({
  type: v.string(),
  id: v.string(),
  timestamp: v.string(),
  message: v.optional(
    v.object({ role: v.string(), content: v.optional(Content), command: words, output: words, errorMessage: words }),
  ),
  content: v.optional(Content),
  display: v.optional(v.boolean()),
  summary: words,
  label: words,
});

export interface Entry {
  readonly entryId: string;
  readonly role: string;
  readonly time: string;
  readonly text: string;
}

function textOf(content: v.InferOutput<typeof Content> = ""): string {
  if (typeof content === "string") return content;
  const parts = content.map((part) => {
    if (part.type === "toolCall") return `${part.name}(${argumentText(part.arguments)})`;
    return part.type === "text" ? part.text : undefined;
  });
  return parts.filter(Boolean).join("\n");
}

/** Strings stay as the model wrote them, so that a search for a quote or a backslash finds them. */
function argumentText(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  return Object.entries(value)
    .map(([key, inner]) => `${key}: ${argumentText(inner)}`)
    .join(", ");
}

/** What a line of a Pi session shows of the work. Thinking, images and extensions' private data are left out. */
export function entryOf(line: string): Entry | undefined {
  const parsed = parseAs(Line, line);
  if (!parsed) return undefined;
  const { type, message } = parsed;
  const entry = (role: string, ...texts: (string | undefined)[]): Entry | undefined => {
    const text = texts.filter(Boolean).join("\n");
    return text ? { entryId: parsed.id, role, time: parsed.timestamp, text } : undefined;
  };
  if (type === "message" && message && message.role !== "system") {
    return entry(message.role, textOf(message.content), message.command, message.output, message.errorMessage);
  }
  if (type === "custom_message" && parsed.display) return entry("custom", textOf(parsed.content));
  if (type === "compaction" || type === "branch_summary") return entry("summary", parsed.summary);
  return type === "label" ? entry("label", parsed.label) : undefined;
}

/** A file as texts of whole lines, each one read or one long line. */
export async function* lineBlocks(path: string, signal?: AbortSignal): AsyncGenerator<string> {
  let carried: Buffer[] = [];
  const chunks: AsyncIterable<Buffer> = createReadStream(path, { highWaterMark: READ_BYTES, signal });
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf(LINE_FEED) + 1;
    if (end > 0) yield Buffer.concat([...carried, chunk.subarray(0, end)]).toString();
    carried = end > 0 ? [chunk.subarray(end)] : [...carried, chunk];
  }
  yield `${Buffer.concat(carried).toString()}\n`;
}

const TAIL_BYTES = 256 * 1024;

/** The last entries, as far as the end of the file has them whole. */
export function latestEntries(path: string, amount: number): Entry[] {
  const lines = readTail(path, TAIL_BYTES).split("\n");
  return lines.flatMap((line) => entryOf(line) ?? []).slice(-amount);
}
