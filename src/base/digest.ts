import { hash } from "node:crypto";

interface Digest {
  readonly sha256: string;
  readonly byteLength: number;
}

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data, "hex");
}

export function digestOf(bytes: Uint8Array): Digest {
  return { sha256: sha256(bytes), byteLength: bytes.length };
}

export function matches(bytes: Uint8Array | undefined, digest: Digest): bytes is Uint8Array {
  return bytes?.length === digest.byteLength && sha256(bytes) === digest.sha256;
}
