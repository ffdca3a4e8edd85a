// Usage: npm run bench [section...]. With HERDR_BIN set to a real Herdr, that host is measured too.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { REAL_HERDR } from "./contenders.js";
import { background, foreground, threads, whole } from "./delegation.js";
import { bytes, large, start, workers } from "./footprint.js";
import { guards } from "./guards.js";
import { history, logs, transcripts } from "./history.js";
import { watches } from "./watches.js";

const SECTIONS = {
  foreground,
  whole,
  background,
  threads,
  start,
  bytes,
  workers,
  large,
  history,
  logs,
  transcripts,
  guards,
  watches,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = chosen.find((name) => !SECTIONS[name]);
if (unknown) throw new Error(`There is no section "${unknown}". Use: ${Object.keys(SECTIONS).join(", ")}`);

execFileSync("npm", ["ci", "--legacy-peer-deps", "--ignore-scripts", "--silent"], {
  cwd: join(import.meta.dirname, "peers"),
  stdio: "inherit",
});
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, ${process.platform}, Node ${process.version}. The method is in docs/speed.md.`,
);
if (!REAL_HERDR) console.log("HERDR_BIN is not set, so only the embedded host is measured.");
for (const name of chosen) {
  console.log(`\n${name}`);
  await SECTIONS[name]();
}
process.exit(0);
