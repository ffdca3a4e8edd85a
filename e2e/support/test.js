import { createHash, randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { probe } from "../../src/process/identity.ts";
import { processTable } from "../../src/process/table.ts";
import { gate } from "./model.js";
import { fixture, Sandbox } from "./sandbox.js";

export { bash, call, gate } from "./model.js";
export { CLI, example, fixture, GATE, PI, ROOT } from "./sandbox.js";

export const LONG = Boolean(process.env.PIONS_LONG);

/** For a slow test of a rare case. The usual run must stay within ten minutes on two slow cores. */
export const longTest = test.runIf(LONG);

/** A sandbox that lasts as long as the running test. */
export async function sandbox(options) {
  const box = await Sandbox.create(options);
  onTestFinished(() => box.dispose());
  return box;
}

/** Not the store's own, whose digests it checks. */
export const sha256 = (data) => createHash("sha256").update(data).digest("hex");

export const isAlive = (identity) => probe(identity) === "alive";

/** How often `text` stands in a request's messages. */
export const occurrences = (request, text) => JSON.stringify(request.body.messages).split(text).length - 1;

/** An environment in which timers of these lengths fire sooner, in Pi and in its workers. */
export const shortTimers = (delays) => ({
  NODE_OPTIONS: `--require ${JSON.stringify(fixture("short-timers.cjs"))}`,
  SHORT_TIMERS: JSON.stringify(delays),
});

export const WITH_PROBE = { args: ["--extension", fixture("probe.js")] };

/** Starts a background operation whose worker takes `before` and then waits at `held`, which gives `answer`. */
export async function startHeld(box, pi, { before = [], answer = "the held answer", after = [], ...more } = {}) {
  const held = gate(answer);
  const task = box.model.script(`task ${randomUUID()}`, ...before, held, ...after);
  const id = await pi.background(task, more);
  await held.reached;
  await box.awaitRecord(id, "started");
  return { id, held, task, placement: box.record(id, "identified").placement };
}

/** A shell command that leaves four sleepers behind, each detached in another way, and notes their pids. */
export const SLEEPERS = [
  "sleep 600",
  "nohup sleep 600",
  "perl -MPOSIX -e 'setsid; exec qw(sleep 600)'",
  "env -i /bin/sleep 60",
]
  .map((command) => `${command} >/dev/null 2>&1 & echo $! >> sleepers`)
  .join("; ");

export function liveSleepers(box) {
  const isSleeping = (pid) => processTable.entry(pid)?.state === "S";
  return box.read("sleepers").trim().split("\n").map(Number).filter(isSleeping);
}

/** The names of the sandbox's live processes, other than these. */
export function othersThan(box, ...pids) {
  return box
    .processes()
    .filter(({ pid }) => !pids.includes(pid))
    .map(({ name }) => name);
}

/** Every file and folder below `path`. */
export const below = (path) => readdirSync(path, { recursive: true }).map((name) => join(path, name));
