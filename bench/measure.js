import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

export const ROUNDS = Number(process.env.ROUNDS ?? 9);

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs the trials in turn, round after round, so that a noisy moment hits them all. The first round only warms up. */
export async function race(trials, rounds = ROUNDS) {
  const samples = Object.fromEntries(Object.keys(trials).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, trial] of Object.entries(trials)) samples[name].push(await trial());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values.slice(1))]));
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

/** Linux only. */
export const peakMb = (pid) => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;

/** The process's own user and system time, without its children's. Linux only. */
export function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

const round = (value) => (Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export function figure(name, value, unit, verdict = "") {
  console.log(`  ${name.padEnd(72)}${`${round(value)} ${unit}`.padStart(14)}${verdict}`);
}

/** `goal` is `{ least }` or `{ most }`. */
export function target(name, value, unit, { least, most }) {
  const isMet = least === undefined ? value <= most : value >= least;
  const goal = least === undefined ? `at most ${most}` : `at least ${least}`;
  figure(name, value, unit, `   ${isMet ? "met   " : "MISSED"} ${goal}`);
}
