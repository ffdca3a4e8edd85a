// What version 0.1.0 stored must open for good. test/fixtures/version-1 holds the real thing.
import { randomBytes } from "node:crypto";
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, GATE, ROOT, sandbox } from "./support/test.js";

const RELEASED = join(ROOT, "test/fixtures/version-1");
const OPERATIONS = JSON.parse(readFileSync(join(RELEASED, "operations.json"), "utf8"));

async function withReleasedStore(options) {
  const box = await sandbox(options);
  mkdirSync(box.store.path, { recursive: true, mode: 0o700 });
  for (const name of ["operations", "sessions", "feedback"]) {
    cpSync(join(RELEASED, name), join(box.store.path, name), { recursive: true });
  }
  return box;
}

test("every version 1 log verifies with the head that it had", async () => {
  const box = await withReleasedStore();
  for (const { id, state, head } of Object.values(OPERATIONS)) {
    expect(await box.cliJson("verify", id)).toMatchObject({ ok: true, state, head });
  }
  expect((await box.cli("result", OPERATIONS.completed.id)).stdout).toBe("Die Notizen stehen 📁.");
});

test("a version 1 record shows its guards as they were written, with nothing added", async () => {
  const box = await withReleasedStore();
  const { id } = OPERATIONS.completed;
  const shown = await box.cliJson("show", id);
  expect(shown.formatVersion).toBe(1);
  expect(shown.configuration.resolved.guards).toEqual(box.record(id, "requested").resolved.guards);
});

test("a version 1 export verifies, and a version 1 log still exports as one", async () => {
  const box = await withReleasedStore();
  const { id, head } = OPERATIONS.completed;
  expect(await box.cliJson("verify", join(RELEASED, "export.json"))).toMatchObject({ ok: true, head });
  const { publicKey, signature, ...signed } = JSON.parse(readFileSync(join(RELEASED, "export.json"), "utf8"));
  expect(JSON.parse((await box.cli("export", id)).stdout)).toEqual({
    ...signed,
    publicKey: expect.any(String),
    signature: expect.any(String),
  });
});

test("a version 1 thread is continued under its sender's limits, and then closed", async () => {
  const box = await withReleasedStore({ config: { notify: "off" } });
  const { id, head } = OPERATIONS.threadEnd;
  mkdirSync(box.record(id, "requested").resolved.cwd, { recursive: true });
  const pi = box.pi({ args: ["--exclude-tools", "bash"] });
  const [, reply] = await pi.prompt(call("pions_send", { operationId: id, message: "Once more." }), call("pions_wait"));
  expect(reply.text).toBe("answer: Once more.");
  expect(box.model.workerRequests[0].users).toContain("Remember the word heron.");
  expect(box.model.workerRequests[0].tools).not.toContain("bash");
  expect(box.record(reply.operationId, "requested")).toMatchObject({
    v: 2,
    resolved: { extensions: expect.arrayContaining([GATE]) },
  });

  expect((await box.cli("close", id)).code).toBe(0);
  expect(box.records(id).slice(-2)).toMatchObject([
    { v: 1, type: "continued" },
    { v: 1, type: "closed" },
  ]);
  expect((await box.cliJson("verify", id, "--head", head)).ok).toBe(true);
});

test("an unfinished version 1 operation is adopted and ended in its own format", async () => {
  const box = await withReleasedStore();
  const { id, head } = OPERATIONS.unfinished;
  box.write(box.store.folder(id).file("capability"), randomBytes(32));
  box.write(join(box.store.unfinished, id), "");
  await box.cli("list");
  expect(await box.awaitRecord(id, "ended")).toMatchObject({ v: 1, state: "unknown" });
  expect((await box.cliJson("verify", id, "--head", head)).ok).toBe(true);
});

test("version 1 feedback reaches the model", async () => {
  const box = await withReleasedStore({ config: { diligence: true } });
  await box.pi().prompt("ok");
  expect(box.model.requests[0].system).toContain("Run the tests before you answer.");
});

test("a version 1 watch opens with its events", async () => {
  const box = await sandbox();
  const entries = readFileSync(join(RELEASED, "watch-entries.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
  const { sessionId, id, spec } = entries[0].data;
  mkdirSync(spec.cwd, { recursive: true });
  const header = { type: "session", version: 3, id: sessionId, timestamp: entries[0].timestamp, cwd: box.repo };
  const chained = entries.map((entry, index) => ({ ...entry, parentId: entries[index - 1]?.id ?? null }));
  const file = box.write("old.jsonl", [header, ...chained].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  const shown = await box.pi({ args: ["--session", file] }).command(`/pions watch show ${id} 1 1`);
  expect(shown).toBe('> e1: The build is green {"run":7}');
});
