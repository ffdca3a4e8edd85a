// Prints the figures of docs/adr/0008-landing.md. Run it with `node test/git/measure.js [copy|landing]`.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as layer from "../../src/git/index.ts";

const ROUNDS = 5;
const home = realpathSync(mkdtempSync(join(tmpdir(), "pions-measure-")));
const env = { PATH: process.env.PATH, HOME: home };
const samples = new Map();
const shell = (cwd, script) => execFileSync("sh", ["-ec", script], { cwd, env });

async function time(name, step) {
  const start = performance.now();
  const result = await step();
  samples.set(name, [...(samples.get(name) ?? []), Math.round(performance.now() - start)]);
  return result;
}

function repositoryOf(name, count) {
  const cwd = join(home, name);
  for (let index = 0; index < count; index++) {
    mkdirSync(join(cwd, `${index % 500}`), { recursive: true });
    writeFileSync(join(cwd, `${index % 500}`, `${index}`), `File ${index}\n`.repeat(40));
  }
  shell(cwd, "echo node_modules > .gitignore; echo '* text=auto' > .gitattributes; git init -q -b main");
  shell(cwd, "git add -A; git -c gc.auto=0 -c user.name=A -c user.email=a@b commit -qm A; sleep 1; git status");
  return { cwd, env };
}

async function measureCopy() {
  const checkout = repositoryOf("small", 500);
  const dependencies = realpathSync(join(import.meta.dirname, "../../node_modules"));
  execFileSync("cp", ["-a", dependencies, join(checkout.cwd, "node_modules")]);
  for (let round = 0; round < ROUNDS; round++) {
    const path = join(home, `ours-${round}`);
    shell(home, "sync");
    await time("git worktree add", () => shell(checkout.cwd, `git worktree add -q ../plain-${round}`));
    await time("cp -a", () => shell(checkout.cwd, `cp -a node_modules ../plain-${round}`));
    shell(home, "sync");
    await time("check, snapshot and first phase", async () => {
      await layer.checkCheckout(checkout);
      await layer.createWorktree(checkout, { path, ...(await layer.takeSnapshot(checkout)) });
    });
    await time("second phase", () => layer.copyIgnored(checkout, path));
    await time("remove", () => layer.removeWorktree(checkout, { path }));
  }
}

async function measureLanding() {
  const checkout = repositoryOf("large", 50_000);
  const base = await time("snapshot", () => layer.takeSnapshot(checkout));
  shell(checkout.cwd, "for n in $(seq 100); do echo work >> $n/$n; done");
  const work = await layer.takeSnapshot(checkout);
  writeFileSync(join(home, "patch"), await layer.patchBetween(checkout, base.tree, work.tree));
  const reset = () => shell(checkout.cwd, "git checkout -q .; echo mine >> 200/200; sleep 1; git status; sync");
  for (let round = 0; round < ROUNDS; round++) {
    reset();
    await time("git status and git apply", () => shell(checkout.cwd, "git status; git apply ../patch"));
    reset();
    await time("landing", async () => {
      const { plan } = await time("plan", () => layer.planLanding(checkout, { base: base.tree, work: work.tree }));
      await layer.keepTrees(checkout, "one/landing", [plan.before, plan.after]);
      const { type } = await time("apply", () => layer.applyPlan(checkout, plan));
      if (type !== "finished" || plan.files.length !== 100) throw new Error("The landing did not finish.");
    });
    await time("fingerprint", () => layer.takeFingerprint(checkout));
  }
}

try {
  if (process.argv[2] !== "landing") await measureCopy();
  if (process.argv[2] !== "copy") await measureLanding();
  for (const [name, times] of samples) console.log(`${name}: ${times.sort((a, b) => a - b).join(", ")} ms`);
} finally {
  rmSync(home, { recursive: true, force: true });
}
