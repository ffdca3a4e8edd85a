// Prints the share of a core that Node itself needs to run 16 commands a second and read their output.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

const SECONDS = 15;

async function run() {
  const before = process.cpuUsage();
  for (let second = 0; second < SECONDS; second++) {
    for (let command = 0; command < 16; command++) await new Promise((resolve) => execFile("echo", ["ok"], resolve));
    await sleep(1000);
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e4 / SECONDS;
}

await run();
console.log(await run());
