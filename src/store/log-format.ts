import * as v from "valibot";
import { sha256 } from "../base/digest.ts";
import { parseJson } from "../base/json.ts";
import { plainJson } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { OperationEvent } from "../operation/events.ts";
import { apply, type Operation } from "../operation/state.ts";
import { EventVersion1, upgrade } from "./log-version-1.ts";

/** The version of a new log. */
export const FORMAT_VERSION = 2;

/** For each version, the schema that reads its records as current events. */
const READERS = new Map<unknown, v.GenericSchema<unknown, OperationEvent>>([
  [1, v.pipe(EventVersion1, v.transform(upgrade))],
  [FORMAT_VERSION, OperationEvent],
]);

const LINE_FEED = 0x0a;
const SUM_CHARS = 16;
const SUM_FIELD_BYTES = ',"sum":""}'.length + SUM_CHARS;

const Envelope = v.object({ v: v.number(), seq: v.number(), prev: v.nullable(v.string()), at: v.string() });
const Versioned = v.object({ v: v.unknown() });

export interface LogRecord {
  readonly version: number;
  readonly seq: number;
  readonly at: string;
  readonly event: OperationEvent;
  /** SHA-256 of the line without its line feed. The next record has it as `prev`. */
  readonly hash: string;
  readonly line: string;
}

export interface Log {
  readonly records: readonly LogRecord[];
  /** Undefined until the first record is whole. */
  readonly operation: Operation | undefined;
  /** What a crash left of a last record that was never synced. */
  readonly torn: Buffer;
}

/** `prev` protects every record but the last, so each line also ends in a checksum of itself. */
function sumField(body: string | Uint8Array): string {
  return `,"sum":"${sha256(body).slice(0, SUM_CHARS)}"}`;
}

/** A log keeps the version of its first record, because a worker from before an update may still be reading it. */
export function encodeRecord(previous: LogRecord | undefined, given: OperationEvent, at: string): LogRecord {
  const version = previous?.version ?? FORMAT_VERSION;
  const event = version === 1 ? upgrade(v.parse(EventVersion1, given)) : given;
  const seq = (previous?.seq ?? 0) + 1;
  const body = plainJson({ v: version, seq, prev: previous?.hash ?? null, at, ...event }).slice(0, -1);
  const line = body + sumField(body);
  return { version, seq, at, event, hash: sha256(line), line };
}

/** Refuses, naming the first bad record, any damage other than a torn last record (invariant 8). */
export function decodeLog(bytes: Buffer, id: string): Log {
  const records: LogRecord[] = [];
  let operation: Operation | undefined;
  let offset = 0;
  for (let end = bytes.indexOf(LINE_FEED); end >= 0; end = bytes.indexOf(LINE_FEED, offset)) {
    const seq = records.length + 1;
    const corrupt = (problem: string): Refusal =>
      new Refusal(
        "corrupt",
        `Record ${seq} of operation ${id} ${problem}. Restore its log from a backup or an export.`,
      );
    const raw = bytes.subarray(offset, end);
    const line = raw.toString();
    const json = parseJson(line);
    if (!v.is(Versioned, json)) {
      if (holdsLaterRecord(bytes.subarray(offset + 1))) throw corrupt("is not a record");
      break;
    }
    const reader = READERS.get(json.v);
    if (!reader) {
      const format = `format version ${plainJson(json.v)}, and this Pions reads only versions 1 and ${FORMAT_VERSION}`;
      throw new Refusal("corrupt", `Record ${seq} of operation ${id} has ${format}. Update Pions.`);
    }
    if (!line.endsWith(sumField(raw.subarray(0, -SUM_FIELD_BYTES)))) throw corrupt("does not match its checksum");
    const event = v.safeParse(reader, json);
    if (!v.is(Envelope, json) || !event.success) throw corrupt("has missing or unknown content");
    if (json.v !== (records[0]?.version ?? json.v)) throw corrupt("has another format version than its log");
    if (json.seq !== seq || json.prev !== (records.at(-1)?.hash ?? null)) throw corrupt("breaks the hash chain");
    operation = apply(operation, event.output);
    if (!operation) throw corrupt(`("${event.output.type}") cannot come at this point`);
    if (operation.request.id !== id) throw corrupt("belongs to another operation");
    records.push({ version: json.v, seq, at: json.at, event: event.output, hash: sha256(raw), line });
    offset = end + 1;
  }
  return { records, operation, torn: bytes.subarray(offset) };
}

/** Each record is synced before the next is written, so a tear never has a record's start behind it. */
function holdsLaterRecord(rest: Buffer): boolean {
  return rest.includes('{"v":');
}
