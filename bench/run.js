// Usage: npm run bench [all | section...]. It prints Markdown for docs/speed.md, which also gives the method.

import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { join } from "node:path";
import { calls } from "./calls.js";
import { command } from "./command.js";
import { REAL_HERDR } from "./contenders.js";
import { background, chains, foreground, threads } from "./delegation.js";
import { bytes, large, start, workers } from "./footprint.js";
import { guards } from "./guards.js";
import { history, logs, transcripts } from "./history.js";
import { beginTable, ROUNDS } from "./measure.js";
import { slowDisk } from "./slow-disk.js";
import { watches } from "./watches.js";
import { landing, realWorktrees, worktrees } from "./worktrees.js";

const USUAL = {
  foreground: ["A foreground call", foreground],
  chains: ["A codemode chain", chains],
  background: ["Background tasks", background],
  command: ["From a shell", command],
  start: ["What a Pi pays to have it installed", start],
  bytes: ["Bytes added to each request of the parent", bytes],
  workers: ["A worker's memory", workers],
  worktrees: ["A worktree with 20,000 files of dependencies", worktrees],
  "real-worktrees": ["A worktree with real dependencies", realWorktrees],
  landing: ["Landing", landing],
  calls: ["Recording what ran", calls],
  history: ["A long history", history],
  "slow-disk": ["Slow syncs and a slow `ps`", slowDisk],
};
const SECTIONS = {
  ...USUAL,
  threads: ["Follow-ups, cancels and waits", threads],
  large: ["Large tasks and answers", large],
  logs: ["Long logs", logs],
  transcripts: ["Searching transcripts", transcripts],
  guards: ["Guards", guards],
  watches: ["Watches", watches],
};

const named = process.argv.slice(2).flatMap((name) => (name === "all" ? Object.keys(SECTIONS) : name));
const chosen = named.length > 0 ? named : Object.keys(USUAL);
const unknown = chosen.find((name) => !SECTIONS[name]);
if (unknown) throw new Error(`There is no section "${unknown}". Use: all, ${Object.keys(SECTIONS).join(", ")}`);

execFileSync("npm", ["ci", "--legacy-peer-deps", "--ignore-scripts", "--prefer-offline", "--silent"], {
  cwd: join(import.meta.dirname, "peers"),
  stdio: "inherit",
});
const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${process.platform}, Node ${process.version}`;
console.log(`${machine}. \`ROUNDS\` is ${ROUNDS}, and the load at the start is ${loadavg()[0].toFixed(1)}.`);
if (!REAL_HERDR) console.log("`HERDR_BIN` is not set, so only the embedded host is measured.");

let hasFailed = false;
for (const name of chosen) {
  const [title, measure] = SECTIONS[name];
  const startMs = performance.now();
  beginTable(`${title} (\`${name}\`)`);
  try {
    await measure();
    console.error(`<!-- ${name} took ${Math.round((performance.now() - startMs) / 1000)} s -->`);
  } catch (error) {
    console.error(`The section ${name} failed.`, error);
    hasFailed = true;
  }
}
process.exit(hasFailed ? 1 : 0);
