import { spawnSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { applyPlan, planLanding, recoverPlan } from "../../src/git/index.ts";
import { folderAt, link, repository, workOn } from "./repository.js";

const BEFORE = { edited: "1", file: "1", "folder/a": "1", "gone/a": "1" };
const WORK = { edited: "2", file: null, "file/a": "2", folder: link("file"), gone: null };
const AFTER = { edited: "2", "file/a": "2", folder: link("file") };
const MAX_STEPS = 100;

async function planned() {
  const checkout = repository(BEFORE);
  const { plan } = await planLanding(checkout, await workOn(checkout, WORK));
  return { checkout, plan };
}

/** Yields a copy of the checkout as a kill leaves it at the first step, then at the second, until a run gets through. */
function* killedAtEveryStep(original, step, plan) {
  for (let killAt = 1; killAt < MAX_STEPS; killAt++) {
    const checkout = folderAt(join(original.home, `${step}-${killAt}`), original.home);
    cpSync(original.cwd, checkout.cwd, { recursive: true, verbatimSymlinks: true });
    const args = [
      join(import.meta.dirname, "killed-landing.js"),
      JSON.stringify({ cwd: checkout.cwd, plan, step, killAt }),
    ];
    const env = { ...checkout.env, TMPDIR: original.home, NODE_COMPILE_CACHE: join(original.home, "cache") };
    const { signal, stderr, status } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
    if (signal !== "SIGKILL") expect(status, stderr).toBe(0);
    yield checkout;
    if (signal !== "SIGKILL") return expect(killAt).toBeGreaterThan(8);
  }
  throw new Error("No run got through.");
}

test("a landing killed at any step is finished, and leaves nothing behind", async () => {
  const { checkout: original, plan } = await planned();
  for (const checkout of killedAtEveryStep(original, "applyPlan", plan)) {
    expect(await recoverPlan(checkout, plan)).toEqual({ type: "finished", edited: [] });
    expect(checkout.files()).toEqual(AFTER);
    expect(readdirSync(checkout.cwd)).not.toContain("gone");
    expect(readdirSync(checkout.path(".git")).join()).not.toContain("pions");
  }
});

test("an edit after a kill at any step is kept and named, and the rest is all or nothing", async () => {
  const { checkout: original, plan } = await planned();
  for (const checkout of killedAtEveryStep(original, "applyPlan", plan)) {
    checkout.write({ edited: "mine" });
    const { type, edited } = await recoverPlan(checkout, plan);
    expect(edited).toEqual(["edited"]);
    expect(checkout.files()).toEqual({ ...(type === "finished" ? AFTER : BEFORE), edited: "mine" });
  }
});

test("taking back can itself be killed at any step", async () => {
  const { checkout: original, plan } = await planned();
  let nearlyLanded;
  for (const checkout of killedAtEveryStep(original, "applyPlan", plan)) {
    nearlyLanded = checkout;
    if (checkout.files().folder) break;
  }
  nearlyLanded.write({ edited: "mine" });
  for (const checkout of killedAtEveryStep(nearlyLanded, "recoverPlan", plan)) {
    expect(await recoverPlan(checkout, plan)).toEqual({ type: "taken_back", edited: ["edited"] });
    expect(checkout.files()).toEqual({ ...BEFORE, edited: "mine" });
  }
});

test("a file that was put back after the landing finished is not landed again", async () => {
  const { checkout, plan } = await planned();
  await applyPlan(checkout, plan);
  checkout.write({ edited: "1" });
  expect(await recoverPlan(checkout, plan)).toEqual({ type: "finished", edited: ["edited"] });
  expect(checkout.files().edited).toBe("1");
});
