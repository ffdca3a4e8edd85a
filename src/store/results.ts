import { readSync } from "node:fs";
import { digestOf, matches } from "../base/digest.ts";
import { readIfPresent, unlessMissing, withFile } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { boundaryBefore } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import type { Accepted } from "../operation/events.ts";
import type { Digest } from "../operation/evidence.ts";
import { CHUNK_BYTES } from "../operation/limits.ts";
import type { Stored } from "./read.ts";

export interface Chunk {
  readonly text: string;
  readonly offset: number;
  readonly byteLength: number;
  readonly nextCursor?: string;
}

type Span = Digest & { readonly offset: number };

/** For each result being paged, its chunks' digests as of the pass that checked the whole. Oldest first. */
const passes = new Map<string, readonly Span[]>();
const MAX_PASSES = 32;

function acceptanceOf({ folder, operation }: Stored): Accepted {
  if (operation.acceptance) return operation.acceptance;
  const next = operation.end ? "Its record says why." : "Wait for it to end.";
  throw new Refusal("not_accepted", `Operation ${folder.id} is ${operation.state} and has no accepted result. ${next}`);
}

/** The accepted bytes, all of them checked (invariant 4). */
export function readResult(stored: Stored): Buffer {
  const acceptance = acceptanceOf(stored);
  const bytes = readIfPresent(stored.folder.file("result"));
  if (!matches(bytes, acceptance)) throw corrupt(stored);
  return bytes;
}

/** A chunk of the result that ends on a character. Without a cursor, the whole is checked anew. */
export function readChunk(stored: Stored, cursor?: string): Chunk {
  const { acceptanceId } = acceptanceOf(stored);
  const spans = (cursor !== undefined && passes.get(acceptanceId)) || checkWhole(stored, acceptanceId);
  const index = cursor === undefined ? 0 : Number(Buffer.from(cursor, "base64url").toString().split(":")[1]);
  const span = spans[index];
  if (!span || (cursor !== undefined && cursor !== cursorAt(acceptanceId, index))) {
    throw new Refusal("invalid_input", "That cursor is not from this result. Leave it out to read from the start.");
  }
  const { offset, byteLength } = span;
  const bytes = Buffer.alloc(byteLength);
  unlessMissing(() =>
    withFile(stored.folder.file("result"), "r", (file) => readSync(file, bytes, 0, byteLength, offset)),
  );
  if (!matches(bytes, span)) throw corrupt(stored);
  const nextCursor = index + 1 < spans.length ? cursorAt(acceptanceId, index + 1) : undefined;
  return { text: bytes.toString(), offset, byteLength, nextCursor };
}

function checkWhole(stored: Stored, acceptanceId: string): readonly Span[] {
  const bytes = readResult(stored);
  const spans: Span[] = [];
  let offset = 0;
  do {
    const end = boundaryBefore(bytes, offset + CHUNK_BYTES);
    if (end <= offset && bytes.length > 0) throw corrupt(stored);
    spans.push({ offset, ...digestOf(bytes.subarray(offset, end)) });
    offset = end;
  } while (offset < bytes.length);
  if (spans.length > 1) passes.set(acceptanceId, spans);
  const [oldest] = passes.keys();
  if (oldest && passes.size > MAX_PASSES) passes.delete(oldest);
  return spans;
}

function cursorAt(acceptanceId: string, index: number): string {
  return Buffer.from(`${acceptanceId.slice(0, 8)}:${index}`).toString("base64url");
}

function corrupt({ folder }: Stored): Refusal {
  const next = "Restore it from a backup or an export, or ask for the work again.";
  return new Refusal(
    "corrupt",
    `The stored result of operation ${folder.id} is not the one that was accepted. ${next}`,
  );
}

/** The parsed answer of an operation that has a schema, if its worker gave one that fits. */
export function dataOf(stored: Stored): unknown {
  const { request, acceptance } = stored.operation;
  const isWhole = acceptance && (acceptance.partial?.reason ?? "check_failed") === "check_failed";
  return request.schema && isWhole ? parseJson(readResult(stored).toString()) : undefined;
}
