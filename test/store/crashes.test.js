import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { writeExport } from "../../src/audit/export.ts";
import { Owner } from "../../src/owner/owner.ts";
import { takeClaim } from "../../src/store/claims.ts";
import { createDraft, credentialsOf } from "../../src/store/drafts.ts";
import { addFeedback, openFeedback } from "../../src/store/feedback.ts";
import { Journal } from "../../src/store/journal.ts";
import { RepositoryStore } from "../../src/store/layout.ts";
import { listIds, readIfRequested } from "../../src/store/read.ts";
import { readResult } from "../../src/store/results.ts";
import { ANSWER, DEAD, goodLife, requestOf, TASK } from "../support/operations.js";
import { PowerCut, SIMULATED_ROOT, SimulatedDisk } from "../support/simulated-disk.js";

const machine = vi.hoisted(() => ({ disk: undefined, actOn: undefined }));
vi.mock("node:fs", async (original) =>
  (await import("../support/simulated-disk.js")).withSimulatedPaths(await original(), () => machine.disk),
);
vi.mock("../../src/store/socket-path.ts", () => ({ socketPath: () => "/none" }));

// The owner is the real one. Only what it acts on is replaced, by a note of the record that each act needs.
vi.mock("../../src/owner/server.ts", () => ({
  OwnerServer: class {
    instruct = () => machine.actOn("identified");
    tellWorker = ({ acceptanceId }) => acceptanceId && machine.actOn("accepted");
    tellObservers = () => machine.actOn("requested");
    expectWorker = async () => undefined;
    close = () => undefined;
  },
}));
vi.mock("../../src/owner/launch.ts", () => ({
  launchWorker: () => machine.actOn("requested") ?? new Promise(() => {}),
}));
vi.mock("../../src/owner/stopping.ts", () => ({
  stopOperation: () => machine.actOn("accepted") ?? new Promise(() => {}),
  cleanUp: () => machine.actOn("ended") ?? new Promise(() => {}),
}));
vi.mock("../../src/base/diagnostics.ts", () => ({
  logFailure: (_what, error) => expectSimulated(error),
  orLog: (_what, work) => work.catch(expectSimulated),
}));
vi.mock("../../src/base/awake.ts", () => ({ afterAwake: () => () => undefined }));
vi.mock("../../src/store/trouble.ts", () => ({ noteTrouble: () => undefined }));

function expectSimulated(error) {
  if (!(error instanceof PowerCut) && error.syscall !== "simulated") throw error;
}

const store = new RepositoryStore(`${RepositoryStore.parentFolder(SIMULATED_ROOT)}/repo`);
const folder = store.folder("00000000-0000-4000-8000-000000000000");

/** What each kind of disk does with unsynced bytes, and which unsynced names it keeps. */
const REBOOTS = [
  ["drop", () => false],
  ["drop", () => true],
  ["keep", () => true],
  ["scramble", () => true],
  ["drop", (name) => name === "log.jsonl"],
];

/** An owner's part, up to its first failure. `told` gets the records that it had, and needed, whenever it acted. */
async function own(told, isRecovery) {
  if (isRecovery && !readIfRequested(folder)) return;
  try {
    const claim = isRecovery ? takeClaim(folder, DEAD) : createDraft(folder, "session", DEAD);
    const owner = new Owner(folder, claim, {});
    machine.actOn = (type) => {
      told.records = owner.snapshot.records;
      told.types.add(type);
    };
    if (isRecovery) owner.resume();
    else await owner.submit(requestOf(folder.id), TASK);
    // They come at once, as frames do, so each but the first meets a record that is still being synced.
    await Promise.all(goodLife().map((input) => owner.dispatch(input, ANSWER)));
  } catch (error) {
    expectSimulated(error);
  }
}

/** Throws unless everything that was acted on is still there, and whole. */
function check(told) {
  const stored = readIfRequested(folder);
  const lines = (records = []) => records.map(({ line }) => line).join("\n");
  if (!lines(stored?.records).startsWith(lines(told.records))) throw new Error("A record that was acted on is lost");
  const missing = [...told.types].find((type) => !stored?.records.some(({ event }) => event.type === type));
  if (missing) throw new Error(`The owner acted before "${missing}" was on disk`);
  if (!stored) return;
  if (!readFileSync(folder.file("task")).equals(TASK)) throw new Error("The task is lost");
  if (credentialsOf(folder).capability.length !== 32) throw new Error("The capability is lost");
  const indexes = [store.askedBy("session"), ...(stored.operation.workspace ? [] : [store.unfinished])];
  if (!indexes.every((index) => listIds(index).includes(folder.id))) throw new Error("Nobody would find it");
  if (stored.operation.acceptance && !readResult(stored).equals(ANSWER)) throw new Error("The result is wrong");
}

/** A fault in the owner, another in its successor, then a power cut, and a last owner with no trouble. */
async function live(first, second, reboot, skipsSync) {
  const disk = Object.assign(new SimulatedDisk(), { skipsSync });
  machine.disk = disk;
  const told = { types: new Set() };
  const struck = [];
  for (const [index, fault] of [first, second].entries()) {
    Object.assign(disk, { steps: 0, fault });
    await disk.run(() => own(told, index > 0));
    struck.push(disk.steps >= fault.step);
    if (index > 0 || fault.code === undefined) disk.reboot(...reboot);
    check(told);
  }
  await disk.run(() => own(told, true));
  check(told);
  if (told.records && readIfRequested(folder).operation.state !== "completed")
    throw new Error("Recovery did not finish");
  return struck;
}

/** Fails at the first step, then the second, until a life gets through; and within each, the same for recovery. */
async function sweep(code, reboot, skipsSync) {
  let lives = 0;
  for (let step = 1, hasStruck = true; hasStruck; step++) {
    for (let again = 1, hasStruckAgain = true; hasStruckAgain; again++, lives++) {
      [hasStruck, hasStruckAgain] = await live({ step, code }, { step: again, code }, reboot, skipsSync);
    }
  }
  return lives;
}

const errorReboots = (some) => (process.env.PIONS_LONG ? REBOOTS : REBOOTS.slice(...some));

test.each([
  ["a power cut", REBOOTS],
  ["EIO", errorReboots([0, 2])],
  ["ENOSPC", errorReboots([3, 4])],
])(
  "invariants 1, 4 and 8: %s at any step, and again in recovery, loses nothing that was acted on",
  async (fault, reboots) => {
    for (const reboot of reboots)
      expect(await sweep(fault.startsWith("E") ? fault : undefined, reboot)).toBeGreaterThan(400);
  },
);

async function newJournal() {
  machine.disk = new SimulatedDisk();
  return machine.disk.run(async () => {
    await createDraft(folder, "session", DEAD).synced;
    return Journal.create(folder, requestOf(folder.id), TASK);
  });
}

const ADOPTED = { type: "adopted", owner: DEAD };

test.each(["record", "append"])(
  "invariant 8: after a failed sync in `%s` the journal writes nothing more",
  async (method) => {
    const journal = await newJournal();
    const { disk } = machine;
    const write = () => disk.run(async () => journal[method](ADOPTED));
    disk.fault = { step: disk.steps + 3, code: "EIO" };
    await expect(write()).rejects.toThrow("EIO");
    const { steps } = disk;
    await expect(write()).rejects.toThrow("not known to be on disk");
    expect(disk.steps).toBe(steps);
    expect(journal.stored.records).toHaveLength(1);
  },
);

test("invariant 8: the journal takes no record while the one before is being synced", async () => {
  const journal = await newJournal();
  const writeTwo = () => Promise.all([journal.record(ADOPTED), journal.record(ADOPTED)]);
  await expect(machine.disk.run(writeTwo)).rejects.toThrow("not known to be on disk");
  expect(readIfRequested(folder).records).toHaveLength(2);
});

test("invariant 7: an owner lets go only after the record that it is writing, and takes no later input", async () => {
  machine.disk = new SimulatedDisk();
  machine.actOn = () => undefined;
  await machine.disk.run(async () => {
    const owner = new Owner(folder, createDraft(folder, "session", DEAD), {});
    await owner.submit(requestOf(folder.id, { queued: true }), TASK);
    const send = (id) => owner.dispatch({ type: "send", message: { id, text: "Go on.", by: "caller" } });
    void send("first");
    await owner.letGo();
    expect(owner.snapshot.records).toHaveLength(2);
    expect(await send("second")).toBe(false);
  });
});

test("a draft is not synced until the folders that an earlier draft made for both are", async () => {
  machine.disk = new SimulatedDisk();
  const second = store.folder("11111111-0000-4000-8000-000000000000");
  await machine.disk.run(async () => {
    createDraft(folder, "session", DEAD);
    await createDraft(second, "session", DEAD).synced;
    machine.disk.reboot(...REBOOTS[0]);
  });
  expect(listIds(store.unfinished)).toContain(second.id);
});

test("every sync of an operation's life is needed: without any one of them, some crash loses something", {
  timeout: 180_000,
}, async () => {
  const callSite = (path) => [path, ...new Error().stack.match(/src\/(store|base)\/\S+:\d+/g)].join(" < ");
  const seen = new Set();
  await live({ step: 0 }, { step: 0 }, REBOOTS[0], (path) => void seen.add(callSite(path)));
  const sites = [...seen];
  const isMissed = async (site) => {
    try {
      for (let step = 1, hasStruck = true; hasStruck; step++) {
        const lives = REBOOTS.flatMap((reboot) => [0, 6, 9, 10].map((again) => [{ step }, { step: again }, reboot]));
        hasStruck = false;
        for (const life of lives) {
          const [first] = await live(...life, (path) => callSite(path) === site);
          hasStruck ||= first;
        }
      }
      return true;
    } catch {
      return false;
    }
  };
  expect(sites.length).toBeGreaterThanOrEqual(12);
  for (const site of sites) expect.soft(await isMissed(site), site).toBe(false);
});

test.each(REBOOTS)("feedback and the signing key outlast a power cut (%s)", (...reboot) => {
  machine.disk = new SimulatedDisk();
  const sign = () => writeExport(store.root, { operationId: "id", log: TASK }, 2).fingerprint;
  addFeedback(store, { scope: "project", category: "tests", text: "Run them." });
  const fingerprint = sign();
  machine.disk.reboot(...reboot);
  expect([openFeedback(store).map(({ text }) => text), sign()]).toEqual([["Run them."], fingerprint]);
});

test("only the store's file functions sync, so the simulated disk sees every sync", () => {
  const source = join(import.meta.dirname, "../../src");
  const files = readdirSync(source, { recursive: true }).filter((name) => name.endsWith(".ts"));
  // After a `|`, the word is part of a pattern for error messages.
  const syncs = /(?<!\|)\bf(data)?sync|\.(data)?sync\(/;
  expect(files.filter((name) => syncs.test(readFileSync(join(source, name), "utf8")))).toEqual(["base/files.ts"]);
});
