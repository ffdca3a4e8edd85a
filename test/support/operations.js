import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { digestOf } from "../../src/base/digest.ts";
import { writePrivate } from "../../src/base/files.ts";
import { DEFAULT_SETTINGS } from "../../src/config/settings.ts";
import { BUILT_IN_TOOLS } from "../../src/operation/configuration.ts";
import { decide } from "../../src/operation/decide.ts";
import { NO_EVIDENCE } from "../../src/operation/evidence.ts";
import { apply } from "../../src/operation/state.ts";
import { createDraft } from "../../src/store/drafts.ts";
import { RepositoryStore } from "../../src/store/layout.ts";
import { encodeRecord } from "../../src/store/log-format.ts";

export const RUNS = process.env.PIONS_LONG ? 50_000 : 1500;
export const SEED = Number(process.env.PIONS_SEED ?? 20_270_102);

export const TASK = Buffer.from("Zähle die Dateien.");
export const ANSWER = Buffer.from("Es sind zwölf 📁.");
/** A process of an earlier boot, and so provably gone. */
export const DEAD = { bootId: "earlier", pidNamespace: "", pid: 1, startTime: "0" };

export const CONFIG = {
  model: { provider: "p", id: "m" },
  providerFromExtension: false,
  thinkingLevel: "off",
  excludedTools: [],
  offeredTools: BUILT_IN_TOOLS,
  withheldTools: [],
  extensions: [],
  piFlags: [],
  extensionFlags: [],
  host: "embedded",
  cwd: "/repo",
  trusted: true,
  session: "fresh",
  limits: {},
  guards: DEFAULT_SETTINGS.guards,
  diligence: false,
  maxDepth: 1,
  ancestors: [],
};

export function requestOf(id = randomUUID(), more = {}) {
  const caller = { repository: "/repo", sessionId: "session", toolCallId: "call" };
  return {
    type: "requested",
    id,
    thread: id,
    caller,
    task: digestOf(TASK),
    requirements: [],
    requested: {},
    resolved: CONFIG,
    queued: false,
    ...more,
  };
}

export const WORKER = {
  placement: { launcher: DEAD, worker: DEAD, terminal: { host: "embedded", socket: "/none" } },
  session: { id: "worker-session" },
  observed: {
    model: CONFIG.model,
    providerFromExtension: false,
    thinkingLevel: "off",
    tools: BUILT_IN_TOOLS,
    cwd: "/repo",
    trusted: true,
    piVersion: "1",
  },
};

export const offerOf = (bytes = ANSWER) => ({
  type: "accepted",
  acceptanceId: randomUUID(),
  ...digestOf(bytes),
  verdicts: [],
  evidence: NO_EVIDENCE,
});

export const stopped = (more) => ({
  type: "stopped",
  stop: { worker: "gone", exitStatus: 0, descendantsStopped: 0, leftRunning: [], unconfirmedChildren: [], ...more },
  lastOutput: "",
});

/** What happens to an operation that goes well. */
export const goodLife = (answer) => [
  { type: "hello", worker: WORKER },
  { type: "report", report: { type: "started", report: 1 } },
  { type: "result", offer: offerOf(answer) },
  stopped(),
  { type: "cleaned", workspace: "none" },
];

export function temporaryFolder() {
  const path = mkdtempSync(join(tmpdir(), "pions-"));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export const temporaryStore = () => RepositoryStore.of("/repo", temporaryFolder());

/** Writes an operation through the real decisions and the real format, without waiting for the disk. */
export function writeOperation(store, { answer = ANSWER, inputs = goodLife(answer), ...request } = {}) {
  const folder = store.folder(request.id ?? randomUUID());
  createDraft(folder, "session", DEAD);
  const records = [];
  let operation;
  const append = (event) => {
    records.push(encodeRecord(records.at(-1), event, new Date().toISOString()));
    operation = apply(operation, event);
  };
  append(requestOf(folder.id, request));
  for (const input of inputs) for (const event of decide(operation, input).record) append(event);
  writePrivate(folder.file("task"), TASK);
  if (operation.acceptance) writePrivate(folder.file("result"), answer);
  writePrivate(folder.file("log.jsonl"), records.map(({ line }) => `${line}\n`).join(""));
  return { folder, operation, records };
}
