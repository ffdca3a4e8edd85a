import { execFileSync } from "node:child_process";
import { createPublicKey, verify } from "node:crypto";
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { markFinished } from "../src/store/drafts.ts";
import { temporaryFolder, writeOperation } from "../test/support/operations.js";
import { bash, CLI, call, ROOT, sandbox, sha256, startHeld } from "./support/test.js";

const HOSTILE = "日本\x1b]0;owned\x07\x1b[2J\x9b1m\r";
const SUBCOMMANDS = [
  "run",
  "wait",
  "send",
  "transcript",
  "list",
  "show",
  "log",
  "result",
  "verify",
  "export",
  "attach",
  "cancel",
  "close",
  "remove",
  "doctor",
];

test("every subcommand has --help with --json and the exit codes, and bad arguments exit with 2", async () => {
  const box = await sandbox();
  for (const { code, stdout } of await Promise.all(SUBCOMMANDS.map((name) => box.cli(name, "--help")))) {
    expect([code, stdout]).toEqual([0, expect.stringMatching(/--json.*Exit codes/s)]);
  }
  const bad = [
    ["lsit"],
    ["show"],
    ["show", "abc"],
    ["list", "--state", "done"],
    ["list", "--since", "2027-02-30"],
    ["verify"],
    ["remove"],
  ];
  for (const { code, stderr } of await Promise.all(bad.map((args) => box.cli(...args))))
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^pions: \S/)]);
  expect([(await box.cli("show", "00000000")).code, await box.cliJson("show", "00000000")]).toEqual([
    3,
    { error: "not_found", message: expect.any(String) },
  ]);
});

test("from any folder, an auditor gets the record, the raw log and the exact bytes, and no escape code but into a pipe", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const task = box.model.script(
    `Task ${HOSTILE}`,
    call("write", { path: `f${HOSTILE}`, content: "" }),
    `Answer ${HOSTILE}`,
  );
  const { operationId: id, result } = await pi.call("pions_delegate", { task, name: HOSTILE });
  await pi.quit();
  const elsewhere = (...args) => box.run([CLI, ...args, id.slice(0, 8)], { cwd: "/" });

  expect(sha256((await elsewhere("result")).stdout)).toBe(result.sha256);
  expect((await elsewhere("log")).stdout).toBe(readFileSync(box.store.folder(id).file("log.jsonl"), "utf8"));
  const shown = (await elsewhere("show")).stdout;
  expect(shown).toMatch(
    /completed.*Files written.*Task 日本.*\+\d+ms +accepted.*exit status 0.*pi --session.*requested +resolved +observed/s,
  );
  const printed = [
    shown,
    ...(
      await Promise.all(
        [
          ["list"],
          ["list", "--json"],
          ["show", id, "--json"],
          ["result", id, "--json"],
          ["export", id],
          ["log", id],
          ["cancel", id],
        ].map((args) => box.cli(...args)),
      )
    ).map(({ stdout }) => stdout),
  ];
  for (const text of printed) expect(text).toMatch(/^[^\x1b\x07\x9b\r]+$/);

  const [onTerminal, coloured] = [box.terminal([CLI, "result", id]), box.terminal([CLI, "list"])];
  await Promise.all([onTerminal.exited, coloured.exited]);
  expect([onTerminal.raw, coloured.raw]).toEqual([
    expect.stringMatching(/^Answer 日本\\u001b[^\x1b]*$/),
    expect.stringContaining("\x1b[32mcompleted"),
  ]);
});

test("a list is filtered by repository, state, age and text, with totals", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const deep = `${"filler ".repeat(100)}NEEDLE`;
  const [good, bad] = await pi.prompt({
    calls: [deep, box.model.script("bad", { status: 400, error: "no" })].map((task) => ["pions_delegate", { task }]),
  });
  const idsWith = async (...args) =>
    (await box.cliJson("list", ...args)).operations.map(({ operationId }) => operationId);
  expect([
    await idsWith("--state", "failed,unknown"),
    await idsWith("--text", "needle"),
    await idsWith("--before", "1h"),
  ]).toEqual([[bad.operationId], [good.operationId], []]);
  expect(await box.cliJson("list", "--since", "1h", "--limit", "1")).toMatchObject({
    operations: [{}],
    totals: { operations: 2, tokens: 110, costUsd: 0.002 },
  });
  const fromRoot = async (...args) =>
    JSON.parse((await box.run([CLI, "list", "--json", ...args], { cwd: "/" })).stdout).operations.length;
  expect([await fromRoot(), await fromRoot("--all")]).toEqual([0, 2]);
});

test("a log is followed to the end, a running operation can be cancelled but not removed, and a closed pipe is no error", async () => {
  const box = await sandbox();
  const { id } = await startHeld(box, box.pi());
  const following = box.cli("log", id, "--follow");
  expect([
    (await box.cli("remove", id, "--yes")).code,
    (await box.cli("result", id)).code,
    (await box.cliJson("cancel", id)).state,
  ]).toEqual([5, 4, "cancelled"]);
  expect(
    (await following).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).type)
      .slice(0, 5),
  ).toEqual(["requested", "identified", "started", "stopping", "ended"]);

  const big = writeOperation(box.store, { answer: Buffer.alloc(2 ** 22, "x") }).folder.id;
  const script = 'set -o pipefail; "$@" 2>&1 | head -c 1';
  expect(
    execFileSync("bash", ["-c", script, "-", process.execPath, CLI, "result", big], { env: box.env, encoding: "utf8" }),
  ).toBe("x");
});

test("verify names the first bad record, and the head that a caller kept shows a tail that was cut off cleanly", async () => {
  const box = await sandbox();
  const pi = box.pi();
  const { operationId: id, head } = await pi.call("pions_delegate", { task: "t" });
  await pi.quit();
  writeOperation(box.store);
  expect([(await box.cli("verify", id, "--head", head)).code, await box.cliJson("verify", "--all")]).toEqual([
    0,
    { ok: true, verified: 2, faults: [] },
  ]);

  const faultWith = async (name, change, ...args) => {
    const path = box.store.folder(id).file(name);
    const sound = readFileSync(path, "utf8");
    writeFileSync(path, change(sound));
    const { code, stdout } = await box.cli("verify", ...args);
    writeFileSync(path, sound);
    return `${code} ${stdout}`;
  };
  const { folder: emptied } = writeOperation(box.store);
  markFinished(emptied);
  for (const name of ["log.jsonl", "task"]) rmSync(emptied.file(name));
  expect((await box.cliJson("verify", "--all")).faults).toMatchObject([{ operationId: emptied.id }]);
  rmSync(emptied.path, { recursive: true });

  const cut = (log) => `${log.split("\n").slice(0, 3).join("\n")}\n`;
  expect(await faultWith("task", () => "u", id)).toMatch(/^1 FAULT Record 1 .* another task/);
  expect(await faultWith("result", (text) => `${text}!`, "--all")).toMatch(
    /^1 FAULT Record 4 .* another result.*\n2 operations checked, 1 fault/,
  );
  expect(await faultWith("log.jsonl", (log) => log.replace('"report":1', '"report":2'), id)).toMatch(
    /^1 FAULT Record 3 /,
  );
  expect([await faultWith("log.jsonl", cut, id), await faultWith("log.jsonl", cut, id, "--head", head)]).toEqual([
    expect.stringMatching(/^0 ok/),
    expect.stringMatching(/^1 FAULT No record/),
  ]);
});

test("an export holds no secret, is checked on a machine with no store, and any change or another key is a fault", async () => {
  const box = await sandbox();
  const { folder } = writeOperation(box.store);
  const file = join(box.root, "audit.json");
  const { fingerprint } = await box.cliJson("export", folder.id, "--output", file);
  const text = readFileSync(file, "utf8");
  const capability = readFileSync(folder.file("capability"));
  for (const secret of [
    capability.toString("hex"),
    capability.toString("base64"),
    readFileSync(join(box.state, "signing-key"), "utf8"),
  ])
    expect(text).not.toContain(secret);

  const abroad = (...args) => box.run([CLI, "verify", file, ...args], { env: { PIONS_STATE_DIR: temporaryFolder() } });
  expect(await abroad("--key", fingerprint)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`signed by key ${fingerprint}`),
  });
  expect([
    (await abroad("--key", "0".repeat(64))).code,
    (await box.cli("export", folder.id, "--output", file)).code,
  ]).toEqual([1, 2]);

  // The signature is plain Ed25519 over the statement that the manual describes.
  const { operationId, log, task, result, calls, publicKey, signature } = JSON.parse(text);
  const key = createPublicKey({
    format: "jwk",
    key: { kty: "OKP", crv: "Ed25519", x: Buffer.from(publicKey, "hex").toString("base64url") },
  });
  expect(
    verify(
      null,
      Buffer.from(
        [
          "pions-export 2",
          operationId,
          ...[log, task, result].map(sha256),
          "none",
          calls ? sha256(calls) : "none",
        ].join("\n"),
      ),
      key,
      Buffer.from(signature, "hex"),
    ),
  ).toBe(true);

  writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  expect((await abroad()).code).toBe(0);
  for (const [changed, message] of [
    [text.replace("zwölf", "elf"), /signature/],
    [text.replace('"version": 2', '"version": 9'), /format version 9/],
    [text.slice(0, 99), /not a whole/],
  ]) {
    writeFileSync(file, changed);
    expect(await abroad()).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  }
});

test("invariant 4: removing asks first, and takes only what it was told to", async () => {
  const box = await sandbox();
  const [first, second] = [1, 2].map(() => writeOperation(box.store).folder);
  const answering = async (reply) => {
    const terminal = box.terminal([CLI, "remove", first.id]);
    await terminal.shows("[y/N]");
    terminal.type(`${reply}\r`);
    return [(await terminal.exited).exitCode, existsSync(first.path)];
  };
  expect([(await box.cli("remove", first.id)).code, await answering(""), await answering("y")]).toEqual([
    5,
    [5, true],
    [0, false],
  ]);
  expect([
    await box.cliJson("remove", "--before", "2020-01-01", "--yes"),
    await box.cliJson("remove", "--before", "0s", "--yes"),
  ]).toEqual([{ removed: [] }, { removed: [second.id] }]);
  expect(readFileSync(box.store.summaries, "utf8")).toBe("");
});

test("the doctor passes a sound installation, and names each problem with its fix", async () => {
  const box = await sandbox();
  box.env.PATH += `:${ROOT}/node_modules/.bin`;
  expect(await box.cli("doctor")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/ok +Node.*ok +Pi +1\.11.*Host.*ok +Profiles/s),
  });

  const pi = box.pi();
  await pi.call("pions_delegate", { task: box.model.script("t", bash("sleep 600 >/dev/null 2>&1 &")) });
  await pi.quit();
  writeOperation(box.store, { inputs: [] });
  box.config('{"hots": 1}');
  box.profile("caged", "timeoutMs: 5");
  chmodSync(join(box.state, "repositories"), 0o755);
  const { findings } = await box.cliJson("doctor");
  expect(findings.filter(({ fix }) => fix).map(({ check, fix }) => [check, fix])).toEqual([
    ["Command", expect.stringContaining("ln -s")],
    ["Configuration", expect.any(String)],
    ["Profiles", expect.any(String)],
    ["Store", expect.stringContaining("chmod")],
    ["Operations", expect.stringContaining("pions list")],
    ["Processes", expect.stringContaining("kill")],
  ]);
});
