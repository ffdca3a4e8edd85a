import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyPlan, planLanding, planUndo } from "../../src/git/index.ts";
import { SEED } from "../support/operations.js";
import { executable, folderAt, gitStateOf, lines, link, repository, worktreeOf } from "./repository.js";

const RUNS = process.env.PIONS_LONG ? 300 : 15;
const PATHS = ["a", "b", "c d", "é", "dir", "dir/a", "dir/sub/b", "other/a"];
const textOf = (name) =>
  lines(...Array.from({ length: 12 }, (_, index) => `${name.length}-${name.charCodeAt(0)} ${index}`));
const START = Object.fromEntries(["a", "b", "dir/a", "dir/sub/b"].map((name) => [name, textOf(name)]));

const edit = fc.record({
  type: fc.constantFrom("line", "line", "line", "create", "delete", "rename", "mode", "link", "binary", "crlf"),
  path: fc.constantFrom(...PATHS),
  to: fc.constantFrom(...PATHS),
  number: fc.nat(11),
});
const edits = fc.array(edit, { minLength: 1, maxLength: 4 });

function change(folder, who, { type, path, to, number }) {
  const old = folder.files()[path];
  const text = typeof old === "string" ? old : textOf(path);
  const put = (name, content) => {
    for (const file of Object.keys(folder.files())) if (name.startsWith(`${file}/`)) folder.write({ [file]: null });
    folder.write({ [name]: content });
  };
  const contents = {
    line: text.split("\n").toSpliced(number, 1, who).join("\n"),
    create: lines(who, number),
    delete: null,
    rename: null,
    mode: executable(text),
    link: link(`target-${number}`),
    binary: `\0\xff${who}${number}`,
    crlf: text.replaceAll("\n", "\r\n"),
  };
  put(path, contents[type]);
  if (type === "rename") put(to, old ?? text);
}

/** The same three states as commits in a repository of their own, merged by `git merge`. */
function mergedByGit(home, base, ours, theirs) {
  const oracle = folderAt(join(home, "oracle"), home);
  oracle.write({ placeholder: "" });
  oracle.git("init", "-q", "-b", "main", "--template=");
  const commitOnly = (files) => {
    oracle.write(Object.fromEntries(["placeholder", ...PATHS].map((name) => [name.split("/")[0], null])));
    return oracle.commit(files);
  };
  const root = commitOnly(base);
  const other = commitOnly(theirs);
  oracle.git("reset", "--hard", root);
  commitOnly(ours);
  try {
    oracle.git("-c", "merge.directoryRenames=false", "merge", "--no-edit", other);
    return oracle.files();
  } catch (error) {
    expect(error.stdout).toContain("CONFLICT");
    return "conflict";
  }
}

test("landing gives what git's own merge gives, and undo gives back what was there", async () => {
  const template = repository(START);
  const seen = new Set();
  const property = fc.asyncProperty(edits, edits, edits, fc.boolean(), async (dirt, work, meanwhile, isStaged) => {
    const home = join(template.home, "run");
    rmSync(home, { recursive: true, force: true });
    cpSync(template.cwd, join(home, "checkout"), { recursive: true });
    const checkout = folderAt(join(home, "checkout"), home);
    for (const one of dirt) change(checkout, "dirt", one);
    if (isStaged) checkout.git("add", "-A");
    const base = checkout.files();
    const worktree = await worktreeOf(checkout);
    for (const one of work) change(worktree, "worker", one);
    for (const one of meanwhile) change(checkout, "user", one);
    const before = { files: checkout.files(), git: gitStateOf(checkout) };
    const expected = mergedByGit(home, base, before.files, worktree.files());

    const planned = await planLanding(checkout, { base: worktree.base.tree, work: (await worktree.record()).tree });
    seen.add(planned.type);
    expect(planned.type).toBe(expected === "conflict" ? "conflict" : "ready");
    if (planned.type === "ready") {
      await applyPlan(checkout, JSON.parse(JSON.stringify(planned.plan)));
      expect(checkout.files()).toEqual(expected);
      await applyPlan(checkout, (await planUndo(checkout, planned.plan)).plan);
    }
    expect({ files: checkout.files(), git: gitStateOf(checkout) }).toEqual(before);
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
  expect([...seen].sort()).toEqual(["conflict", "ready"]);
});
