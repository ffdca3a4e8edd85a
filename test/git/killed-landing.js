// Runs one step of landing, and kills itself before its nth change to the checkout or its git folder.
import fs from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

const { cwd, plan, step, killAt } = JSON.parse(process.argv[2]);
let calls = 0;

for (const name of ["chmod", "mkdir", "mkdtemp", "rename", "rm", "rmdir", "unlink"]) {
  const real = fs[name];
  fs[name] = (path, ...rest) => {
    if (path.startsWith(cwd)) calls += 1;
    if (calls === killAt) process.kill(process.pid, "SIGKILL");
    return real(path, ...rest);
  };
}
syncBuiltinESMExports();

const steps = await import("../../src/git/landing/apply.ts");
await steps[step]({ cwd }, plan);
