import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import nacl from "tweetnacl";
import * as v from "valibot";
import { sha256 } from "../base/digest.ts";
import { createOnce, readIfPresent, syncFolder, writeSynced } from "../base/files.ts";
import { parseAs, parseJson } from "../base/json.ts";
import { plainJson } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import type { Files } from "./verify.ts";

const FORMAT = "pions-export";
/** An export has the version of its log, so the release that wrote an operation can still check it. */
const Version = v.picklist([1, 2]);

const Header = v.object({ format: v.literal(FORMAT), version: v.unknown() });
const Export = v.strictObject({
  format: v.literal(FORMAT),
  version: Version,
  operationId: v.string(),
  log: v.string(),
  task: v.string(),
  result: v.nullable(v.string()),
  /** In base64, since a patch need not be UTF-8. Version 1 has neither this nor `calls`. */
  diff: v.optional(v.string()),
  calls: v.optional(v.string()),
  publicKey: v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/)),
  signature: v.pipe(v.string(), v.regex(/^[0-9a-f]{128}$/)),
});

/** What is signed: a few lines of text, so that a signature can be checked without Pions. */
function statement(version: number, { operationId, log, task, result, diff, calls }: Files): Buffer {
  const signed = version === 1 ? [log, task, result] : [log, task, result, diff, calls];
  const digests = signed.map((bytes) => (bytes ? sha256(bytes) : "none"));
  return Buffer.from([`${FORMAT} ${version}`, operationId, ...digests].join("\n"));
}

/** This user's Ed25519 key, made on first use. */
function signingKey(state: string): nacl.SignKeyPair {
  const path = join(state, "signing-key");
  if (!readIfPresent(path) && createOnce(path, randomBytes(nacl.sign.seedLength).toString("hex"), writeSynced))
    syncFolder(state);
  const seed = Buffer.from(readFileSync(path, "utf8"), "hex");
  if (seed.length !== nacl.sign.seedLength)
    throw new Refusal("corrupt", `${path} is not a signing key. Restore it, or remove it to get a new one.`);
  return nacl.sign.keyPair.fromSeed(seed);
}

export function writeExport(state: string, files: Files, version: number): { text: string; fingerprint: string } {
  const { publicKey, secretKey } = signingKey(state);
  const exported: v.InferOutput<typeof Export> = {
    format: FORMAT,
    version: v.parse(Version, version),
    operationId: files.operationId,
    log: files.log.toString(),
    task: files.task?.toString() ?? "",
    result: files.result?.toString() ?? null,
    diff: files.diff?.toString("base64"),
    calls: files.calls?.toString(),
    publicKey: Buffer.from(publicKey).toString("hex"),
    signature: Buffer.from(nacl.sign.detached(statement(version, files), secretKey)).toString("hex"),
  };
  return { text: `${plainJson(exported, 2)}\n`, fingerprint: sha256(publicKey) };
}

/** Refuses a file whose signature does not hold. Whose key it is, only the fingerprint can tell. */
export function readExport(bytes: Buffer): { files: Files; fingerprint: string } {
  const text = new TextDecoder().decode(bytes);
  const header = v.safeParse(Header, parseJson(text));
  if (header.success && !v.is(Version, header.output.version)) {
    throw new Refusal(
      "corrupt",
      `The export has format version ${plainJson(header.output.version)}, and this Pions reads only versions ${Version.options.join(" and ")}. Update Pions.`,
    );
  }
  const exported = parseAs(Export, text);
  if (!exported || (exported.version === 1 && (exported.diff ?? exported.calls) !== undefined))
    throw new Refusal("corrupt", "The file is not a whole Pions export. Export the operation again.");
  const { operationId, log, task, result, diff, calls } = exported;
  const files = {
    operationId,
    log: Buffer.from(log),
    task: Buffer.from(task),
    result: result === null ? undefined : Buffer.from(result),
    diff: diff === undefined ? undefined : Buffer.from(diff, "base64"),
    calls: calls === undefined ? undefined : Buffer.from(calls),
  };
  const publicKey = Buffer.from(exported.publicKey, "hex");
  if (
    !nacl.sign.detached.verify(statement(exported.version, files), Buffer.from(exported.signature, "hex"), publicKey)
  ) {
    throw new Refusal(
      "corrupt",
      "The export's signature does not match its content: the file was changed after it was signed.",
    );
  }
  return { files, fingerprint: sha256(publicKey) };
}
