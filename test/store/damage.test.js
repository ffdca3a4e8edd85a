import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { filesOf, verify } from "../../src/audit/verify.ts";
import { CHUNK_BYTES } from "../../src/operation/limits.ts";
import { Journal } from "../../src/store/journal.ts";
import { decodeLog, encodeRecord } from "../../src/store/log-format.ts";
import { findFolder, readOperation } from "../../src/store/read.ts";
import { readChunk, readResult } from "../../src/store/results.ts";
import { listStore } from "../../src/store/summaries.ts";
import { ANSWER, goodLife, requestOf, SEED, stopped, temporaryStore, writeOperation } from "../support/operations.js";

const codeOf = (read) => {
  try {
    return read();
  } catch (error) {
    return error.code;
  }
};
const flipped = (bytes, index, mask) => Buffer.from(bytes).fill(bytes[index] ^ mask, index, index + 1);
const asLog = (records) => Buffer.from(records.map(({ line }) => `${line}\n`).join(""));

test("invariant 8: a log cut at any byte reads as a true earlier state", () => {
  const { folder, records } = writeOperation(temporaryStore());
  const bytes = asLog(records);
  for (let length = 0; length <= bytes.length; length++) {
    const cut = bytes.subarray(0, length);
    expect(asLog(decodeLog(cut, folder.id).records).toString()).toBe(
      cut.toString("utf8", 0, cut.lastIndexOf("\n") + 1),
    );
  }
});

test("invariant 8: a flipped byte is corruption, or at worst costs the last record, and `verify` always sees it", () => {
  const { folder, records } = writeOperation(temporaryStore());
  const files = filesOf(folder);
  const allButLast = asLog(records.slice(0, -1));
  for (let index = 0; index < files.log.length; index++) {
    for (const mask of [0x01, 0x80]) {
      const log = flipped(files.log, index, mask);
      const read = codeOf(() => asLog(decodeLog(log, folder.id).records).toString());
      expect(index < allButLast.length ? ["corrupt"] : ["corrupt", allButLast.toString()]).toContain(read);
      expect(verify({ ...files, log }).fault).toMatch(/^Record \d/);
    }
  }
});

test("invariant 4: a result that is flipped, cut, grown or missing is corrupt, and none of it is returned", () => {
  const stored = writeOperation(temporaryStore());
  const path = stored.folder.file("result");
  const damaged = [...ANSWER.keys()].flatMap((index) => [flipped(ANSWER, index, 1), ANSWER.subarray(0, index)]);
  for (const bytes of [...damaged, Buffer.concat([ANSWER, ANSWER])]) {
    writeFileSync(path, bytes);
    expect([codeOf(() => readChunk(stored)), codeOf(() => readResult(stored))]).toEqual(["corrupt", "corrupt"]);
  }
  rmSync(path);
  expect(codeOf(() => readChunk(stored))).toBe("corrupt");
});

test("invariant 4: the first chunk needs the whole result sound, and a later one is checked against that pass", () => {
  const answer = Buffer.alloc(3 * CHUNK_BYTES, "x");
  const stored = writeOperation(temporaryStore(), { answer });
  const { nextCursor } = readChunk(stored);
  writeFileSync(stored.folder.file("result"), flipped(answer, CHUNK_BYTES + 1, 1));
  expect([codeOf(() => readChunk(stored, nextCursor)), codeOf(() => readChunk(stored))]).toEqual([
    "corrupt",
    "corrupt",
  ]);
});

test("chunks end on characters, stay within the limit and join to the exact bytes", () => {
  const store = temporaryStore();
  const property = fc.property(fc.string({ unit: "binary", minLength: 1 }), fc.nat(3), (unit, shift) => {
    const answer = Buffer.from("\ufeff".repeat(shift) + unit.repeat(Math.ceil(110_000 / Buffer.byteLength(unit))));
    const stored = writeOperation(store, { answer });
    const chunks = [readChunk(stored)];
    while (chunks.at(-1).nextCursor) chunks.push(readChunk(stored, chunks.at(-1).nextCursor));
    expect(Buffer.from(chunks.map(({ text }) => text).join("")).equals(answer)).toBe(true);
    expect(Math.max(...chunks.map(({ text }) => Buffer.byteLength(text)))).toBeLessThanOrEqual(CHUNK_BYTES);
  });
  fc.assert(property, { seed: SEED, numRuns: 30 });
});

test("a cursor of another result, or a made-up one, is refused", () => {
  const store = temporaryStore();
  const [first, second] = [1, 2].map(() => writeOperation(store, { answer: Buffer.alloc(2 * CHUNK_BYTES, "x") }));
  for (const cursor of [readChunk(first).nextCursor, "1", "!!"])
    expect(codeOf(() => readChunk(second, cursor))).toBe("invalid_input");
});

test("a record in an unknown format is refused by name", () => {
  const { folder } = writeOperation(temporaryStore());
  appendFileSync(folder.file("log.jsonl"), '{"v":7,"seq":7}\n');
  expect(() => readOperation(folder)).toThrow(/Record 7 .* format version 7/);
});

test("invariant 5: a well-chained log that claims completion without an acceptance is refused", () => {
  const request = encodeRecord(undefined, requestOf("id"), "2027-01-01T00:00:00.000Z");
  const forged = encodeRecord(request, { type: "ended", state: "completed", stop: stopped().stop }, request.at);
  expect(() => decodeLog(asLog([request, forged]), "id")).toThrow(/Record 2 .* cannot come at this point/);
});

test("records that are dropped, swapped or moved to another operation are refused", () => {
  const { folder, records } = writeOperation(temporaryStore());
  expect(() => decodeLog(asLog(records.toSpliced(2, 1)), folder.id)).toThrow(/Record 3 .* hash chain/);
  expect(() => decodeLog(asLog([records[0], records[2], records[1]]), folder.id)).toThrow(/Record 2 .* hash chain/);
  expect(() => decodeLog(asLog(records), "another")).toThrow("belongs to another operation");
});

test("invariant 8: reading leaves a torn record alone, and the next owner repairs it on the record", () => {
  const { folder } = writeOperation(temporaryStore(), { inputs: goodLife().slice(0, 3) });
  const path = folder.file("log.jsonl");
  appendFileSync(path, '{"v":1,"seq":5,"pr');
  const { size } = statSync(path);
  expect([readResult(readOperation(folder)), statSync(path).size]).toEqual([ANSWER, size]);
  expect(Journal.resume(folder).stored.records.at(-1).event).toMatchObject({
    type: "repaired",
    torn: { byteLength: 18 },
  });
  expect(verify(filesOf(folder)).fault).toBeUndefined();
});

test("one damaged operation hides no other, and a lost or spoilt index is rebuilt", () => {
  const store = temporaryStore();
  const [damaged, ...sound] = [1, 2, 3].map(() => writeOperation(store).folder);
  writeFileSync(damaged.file("log.jsonl"), readFileSync(damaged.file("log.jsonl"), "utf8").replace("/repo", "/evil"));
  writeFileSync(`${store.operations}/.DS_Store`, "");
  for (const index of ["", '\n{"operationId":"torn']) {
    writeFileSync(store.summaries, index);
    const { summaries, unreadable } = listStore(store);
    expect(summaries.map(({ operationId }) => operationId).sort()).toEqual(sound.map(({ id }) => id).sort());
    expect(unreadable).toEqual([{ operationId: damaged.id, problem: expect.stringContaining("Record 1") }]);
  }
});

test("an id is found by a unique prefix of 8 characters, in any case, and never as a path", () => {
  const store = temporaryStore();
  for (const end of ["a", "b"]) writeOperation(store, { id: `abcdef01-${end}000-4000-8000-000000000000` });
  expect(findFolder([store], " ABCDEF01-A ").id).toMatch(/^abcdef01-a/);
  const refusals = ["abcdef01", "abcdef0", "../../../etc", "00000000"].map((id) =>
    codeOf(() => findFolder([store], id)),
  );
  expect(refusals).toEqual(["invalid_input", "invalid_input", "invalid_input", "not_found"]);
});
