import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { bash } from "../e2e/support/model.js";
import { ROOT } from "../e2e/support/sandbox.js";
import { listFolder } from "../src/base/files.ts";
import { findOnPath } from "../src/process/programs.ts";
import { until } from "../src/process/stop.ts";
import { newTask, withContenders } from "./contenders.js";
import { AT_ONCE, makeCalls, STREAMED, timeCall } from "./delegation.js";
import { prose } from "./footprint.js";
import { compare, FEW_ROUNDS, figure, median, raceWarm, timed } from "./measure.js";

const PACKAGES = 200;
const FILES_PER_PACKAGE = 100;
const FILE_BYTES = 6000;
const NPM = `"${findOnPath("npm")}" --offline --no-audit --no-fund --no-update-notifier`;

const shell = (box, script) => promisify(execFile)("sh", ["-ec", script], { cwd: box.repo, env: box.env });

function commitFiles(box, amount) {
  for (let index = 0; index < amount; index++) box.write(`${index % 500}/${index}`, `File ${index}\n`.repeat(40));
  box.write(".gitignore", "node_modules\n");
  box.write(".gitattributes", "* text=auto\n");
  box.git("add", "--all");
  box.git("-c", "gc.auto=0", "commit", "--quiet", "--message", "Add the files");
}

/** The packages are tarballs beside the repository, so that npm needs no registry. */
async function installDependencies(box) {
  const dependencies = {};
  for (let number = 0; number < PACKAGES; number++) {
    const name = `dependency-${number}`;
    const folder = join(box.root, "packages", name);
    box.write(join(folder, "package/package.json"), { name, version: "1.0.0" });
    for (let file = 1; file < FILES_PER_PACKAGE; file++)
      box.write(join(folder, `package/${file % 10}/${file}.js`), prose(FILE_BYTES / 4).repeat(4));
    await shell(box, `cd "${folder}"; tar -czf ../${name}.tgz package; rm -r package`);
    dependencies[name] = `file:../packages/${name}.tgz`;
  }
  box.write("package.json", { name: "project", dependencies });
  await shell(box, `${NPM} install`);
}

/** So that no trial pays for the writing or deleting of the one before. */
async function awaitQuietDisk(box) {
  const isDeleting = () => box.processes().some(({ name }) => name === "rm");
  await until(() => listFolder(box.store.worktrees).length === 0 && !isDeleting(), 30_000, 50);
  await shell(box, "sync");
}

/** From the start of the tool until the worker's first command has found the dependencies. */
async function timeFirstCommand(box, pi, worktree, delivery, file = `dependency-${PACKAGES - 1}/9/99.js`) {
  await awaitQuietDisk(box);
  let ran;
  const task = box.model.script(
    newTask().task,
    () => sleep(delivery.writingMs, bash(`test -f node_modules/${file} && echo found`)),
    (request) => {
      ran = request;
      return "done";
    },
  );
  const { starts, results } = await makeCalls(pi, [["pions_delegate", { worktree, task }]], delivery);
  assert.match(ran?.last ?? results[0].all, /^found/);
  await box.awaitRecord(results[0].operationId, "cleaned");
  return ran.atMs - starts[0].atMs;
}

async function timeByHand(box, fill) {
  await awaitQuietDisk(box);
  const ms = await timed(() => shell(box, `git worktree add --quiet --detach ../by-hand; cd ../by-hand; ${fill}`));
  await shell(box, "git worktree remove --force ../by-hand");
  return ms;
}

export async function worktrees() {
  const measure = async ({ pions: { box } }) => {
    await installDependencies(box);
    commitFiles(box, 500);
    const pi = box.pi();
    await pi.call("pions_delegate", { task: newTask().task });
    const ms = await raceWarm(
      {
        sharedAtOnce: () => timeFirstCommand(box, pi, false, AT_ONCE),
        atOnce: () => timeFirstCommand(box, pi, true, AT_ONCE),
        sharedStreamed: () => timeFirstCommand(box, pi, false, STREAMED),
        streamed: () => timeFirstCommand(box, pi, true, STREAMED),
        install: () => timeByHand(box, `${NPM} ci`),
        copy: () => timeByHand(box, "cp -a ../repo/node_modules ."),
      },
      FEW_ROUNDS,
    );
    const copy = ["`git worktree add` and `cp -a`", ms.copy];
    const instant = ["The wait that a worktree adds, with instant models", ms.atOnce - ms.sharedAtOnce, "ms"];
    compare(...instant, ["`git worktree add` and `npm ci`", ms.install], { least: 5 });
    compare(...instant, copy);
    const streamed = ms.streamed - ms.sharedStreamed;
    compare("The same, when the call and the first reply take 1.5 s each", streamed, "ms", copy, { least: 3 });
  };
  // With a second slot, a spare would boot beside the calls without a worktree, and so shrink the difference.
  await withContenders(["pions"], measure, { config: { maxWorkers: 1 } });
}

/** Generated packages are small and quick to install, so this takes real ones: those of Pions, from npm's own cache. */
export async function realWorktrees() {
  const measure = async ({ pions: { box } }) => {
    await shell(box, `cp -a "${ROOT}/node_modules" "${ROOT}/package.json" "${ROOT}/package-lock.json" .`);
    await shell(box, `${NPM} pkg delete scripts`);
    commitFiles(box, 500);
    const pi = box.pi();
    await pi.call("pions_delegate", { task: newTask().task });
    const install = async () => {
      await awaitQuietDisk(box);
      const script = "git worktree add --quiet --detach ../by-hand; cd ../by-hand; npm ci --prefer-offline --no-audit";
      const ms = await timed(() => promisify(execFile)("sh", ["-ec", script], { cwd: box.repo }));
      await shell(box, "git worktree remove --force ../by-hand");
      return ms;
    };
    const timeIn = (worktree) => () => timeFirstCommand(box, pi, worktree, AT_ONCE, "vitest/package.json");
    const ms = await raceWarm({ shared: timeIn(false), isolated: timeIn(true), install }, FEW_ROUNDS);
    const byHand = ["`git worktree add` and `npm ci`", ms.install];
    compare("The wait that a worktree adds, with instant models", ms.isolated - ms.shared, "ms", byHand, { least: 5 });
  };
  await withContenders(["pions"], measure, { config: { maxWorkers: 1 } });
}

export async function landing() {
  await withContenders(["pions"], async ({ pions: { box } }) => {
    commitFiles(box, 50_000);
    const edit = "for n in $(seq 100); do echo work >> $n/$n; done";
    await shell(box, `${edit}; git diff > ../patch`);
    // Git reads a file again for as long as it is as new as the index.
    const reset = () => shell(box, "git checkout --quiet .; echo mine >> 200/200; sleep 1; git status; sync");
    const pi = box.pi();
    const delegationsMs = [];
    const ms = await raceWarm(
      {
        async pions() {
          await reset();
          const task = box.model.script(newTask().task, bash(edit));
          const delegation = await timeCall(pi, ["pions_delegate", { worktree: true, task }], AT_ONCE);
          delegationsMs.push(delegation.ms);
          const { operationId } = delegation.result;
          await box.awaitRecord(operationId, "cleaned");
          await shell(box, "sync");
          const landed = await timeCall(pi, ["pions_changes", { operationId, action: "land" }], AT_ONCE);
          assert.equal(box.git("diff", "--name-only").split("\n").length, 101, landed.result.all);
          return landed.ms;
        },
        async git() {
          await awaitQuietDisk(box);
          await reset();
          return timed(() => shell(box, "git status; git apply ../patch"));
        },
      },
      FEW_ROUNDS,
    );
    const byHand = ["`git status` and `git apply`", ms.git];
    compare("Landing 100 files into a dirty checkout of 50,000", ms.pions, "ms", byHand, { most: 5 });
    figure("The delegation that made them, in a worktree of that checkout", median(delegationsMs), "ms");
  });
}
