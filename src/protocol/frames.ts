import { createHmac } from "node:crypto";
import nacl from "tweetnacl";

const LENGTH_BYTES = 4;
export const SEAL_OVERHEAD_BYTES = nacl.secretbox.overheadLength + LENGTH_BYTES;

export interface Opened {
  readonly json: string;
  readonly payload: Buffer;
}

export function withLength(bytes: Uint8Array): Buffer {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

/**
 * Seals one direction of one connection. The key binds the capability, the operation, both ends' fresh challenges
 * and the direction, and the nonce counts frames, so a frame opens only where and when it was meant to.
 */
export class Seal {
  readonly #key: Uint8Array;
  #count = 0n;

  constructor(capability: Uint8Array, context: readonly (string | Uint8Array)[]) {
    const mac = createHmac("sha256", capability);
    for (const part of context) mac.update(part);
    this.#key = mac.digest();
  }

  close(json: string, payload: Uint8Array): Uint8Array {
    return nacl.secretbox(Buffer.concat([withLength(Buffer.from(json)), payload]), this.#nextNonce(), this.#key);
  }

  open(frame: Uint8Array): Opened | undefined {
    const opened = nacl.secretbox.open(frame, this.#nextNonce(), this.#key);
    if (!opened || opened.length < LENGTH_BYTES) return undefined;
    const bytes = Buffer.from(opened.buffer, opened.byteOffset, opened.length);
    const jsonEnd = LENGTH_BYTES + bytes.readUInt32BE();
    return { json: bytes.toString("utf8", LENGTH_BYTES, jsonEnd), payload: bytes.subarray(jsonEnd) };
  }

  #nextNonce(): Uint8Array {
    const nonce = Buffer.alloc(nacl.secretbox.nonceLength);
    nonce.writeBigUInt64BE(this.#count++);
    return nonce;
  }
}

/** Cuts a byte stream into length-prefixed frames. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #buffered = 0;
  #needed = LENGTH_BYTES;

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
  }

  /** Says "oversized" as soon as a frame announces more than `maxBytes`, without waiting for them. */
  next(maxBytes: number): Buffer | "incomplete" | "oversized" {
    if (this.#buffered < this.#needed) return "incomplete";
    const [first] = this.#chunks;
    const bytes = first && this.#chunks.length === 1 ? first : Buffer.concat(this.#chunks);
    const length = bytes.readUInt32BE();
    if (length > maxBytes) return "oversized";
    const end = LENGTH_BYTES + length;
    const whole = bytes.length >= end;
    const rest = whole ? bytes.subarray(end) : bytes;
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#buffered = rest.length;
    this.#needed = whole ? LENGTH_BYTES : end;
    return whole ? bytes.subarray(LENGTH_BYTES, end) : "incomplete";
  }
}
