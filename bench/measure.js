import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

export const ROUNDS = Number(process.env.ROUNDS ?? 5);
/** For trials that take several seconds each. */
export const FEW_ROUNDS = Math.ceil(ROUNDS / 2);

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs the trials in turn, round after round, so that a noisy moment hits them all. A trial gives one sample or several. */
export async function raceWarm(trials, rounds = ROUNDS) {
  const samples = Object.fromEntries(Object.keys(trials).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, trial] of Object.entries(trials)) samples[name].push(await trial());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values.flat())]));
}

/** As `raceWarm`, after a round that only warms up. */
export async function race(trials, rounds = ROUNDS) {
  await raceWarm(trials, 1);
  return raceWarm(trials, rounds);
}

export async function timed(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

export function residentMb(pids) {
  const sizes = execFileSync("ps", ["-o", "rss=", "-p", pids.join(",")], { encoding: "utf8" });
  return sizes
    .trim()
    .split(/\s+/)
    .reduce((sum, kib) => sum + kib / 1024, 0);
}

/** Resident memory, with each shared page divided among the processes that share it. Linux only. */
export function proportionalMb(pids) {
  const sizes = pids.map((pid) => /^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]);
  return sizes.reduce((sum, kib) => sum + kib / 1024, 0);
}

/** Linux only. */
export const peakMb = (pid) => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;

/** The process's own user and system time, without its children's. Linux only. */
export function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

const round = (value) =>
  (Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))).toLocaleString("en", {
    maximumSignificantDigits: 6,
  });
const amount = (value, unit) => `${round(value)}${["x", "%", ""].includes(unit) ? "" : " "}${unit}`;
const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

/** Begins the Markdown table that the figures after it are rows of. */
export function beginTable(title) {
  console.log(`\n### ${title}\n`);
  row("Measure", "Figure", "Compared with", "Ratio", "Target");
  row("---", "---", "---", "---", "---");
}

function verdict(value, unit, { least, most }) {
  if (least !== undefined) return `At least ${amount(least, unit)}: ${value >= least ? "met" : "**missed**"}`;
  if (most !== undefined) return `At most ${amount(most, unit)}: ${value <= most ? "met" : "**missed**"}`;
  return "";
}

export function figure(name, value, unit) {
  target(name, value, unit, {});
}

/** `goal` is `{ least }` or `{ most }`. */
export function target(name, value, unit, goal) {
  row(name, amount(value, unit), "", "", verdict(value, unit, goal));
}

/** `goal` is `{ most }` times the other's figure, or `{ least }` times less than it. */
export function compare(name, value, unit, [other, otherValue], goal = {}) {
  const isLess = goal.least !== undefined;
  const ratio = isLess ? otherValue / Math.max(value, 0) : value / otherValue;
  const words = Number.isFinite(ratio) ? `${amount(ratio, "x")}${isLess ? " less" : ""}` : "Lost in the noise";
  row(name, amount(value, unit), `${other}: ${amount(otherValue, unit)}`, words, verdict(ratio, "x", goal));
}

export function skipped(name, reason) {
  row(name, "Skipped", reason, "", "");
}
