import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HERDRS, Herdr } from "./support/herdr.js";
import { bash, below, call, gate, isAlive, liveSleepers, SLEEPERS, sandbox, startHeld } from "./support/test.js";

const labelOf = (id) => `Pions ${id.slice(0, 8)}`;

describe.each(HERDRS)("$name", (server) => {
  async function inHerdr({ options, serverEnv, env } = {}) {
    const box = await sandbox(options);
    const herdr = await Herdr.start(box, server, serverEnv);
    return { box, herdr, pi: box.pi({ env: { ...herdr.paneEnv, ...env } }) };
  }

  test("a worker has its own labelled workspace, which shows its TUI, name and state, and closes after success", async () => {
    const { box, herdr, pi } = await inHerdr();
    const { id, held, placement } = await startHeld(box, pi, {
      name: "scout",
      answer: call("ask_caller", { question: "Which?" }),
      after: ["done"],
    });
    const { paneId } = placement.terminal;
    await expect.poll(() => herdr.labels()).toEqual(["mine", labelOf(id)]);
    await expect.poll(() => herdr.screen(paneId)).toContain(`${labelOf(id)} scout`);
    await expect.poll(() => herdr.pane(paneId)).toMatchObject({ title: "scout", agent_status: "working" });
    held.open();
    await expect.poll(() => herdr.pane(paneId)).toMatchObject({ agent_status: "blocked" });
    expect(await herdr.focused()).toBe("mine");
    expect((await box.cli("attach", id)).code).toBe(0);
    expect(await herdr.focused()).toBe(labelOf(id));

    await herdr.call("workspace.focus", { workspace_id: herdr.own.workspace_id });
    await pi.call("pions_wait", { operationIds: [id] });
    await pi.call("pions_send", { operationId: id, message: "That one." });
    expect([(await box.awaitRecord(id, "cleaned")).workspace, box.record(id, "requested").resolved.host]).toEqual([
      "closed",
      "herdr",
    ]);
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
    expect((await box.pi().call("pions_result", { operationId: id })).text).toBe("done");
  });

  test("invariant 10: the worker is the parent's Pi in the parent's environment, whatever the pane's, and its key leaves no trace", async () => {
    const box = await sandbox({ apiKey: "$PARENT_KEY", under: "a b's $x 日本" });
    chmodSync(box.write(join(box.root, "bin/pi"), "#!/bin/sh\nexit 9\n"), 0o755);
    const herdr = await Herdr.start(box, server, {
      PATH: `${box.root}/bin:${box.env.PATH}`,
      SERVER_ONLY: "leaked",
      STAND_IN_SHELL_MS: "500",
    });
    // The shell of the user's own workspace must be past its rc files before they are planted.
    await herdr.call("pane.send_text", { pane_id: herdr.own.pane_id, text: "echo ready-$((6*7))\r" });
    await expect.poll(() => herdr.screen(herdr.own.pane_id)).toContain("ready-42");
    for (const name of [".bashrc", ".bash_profile", ".profile"])
      box.write(join(box.home, name), "echo read >> ~/rc-was-read; sleep 2; read line; exit");
    const env = { ...herdr.paneEnv, PARENT_KEY: "key-of-the-parent", BIG: "v".repeat(6000), "odd.name": "kept" };
    const pi = box.pi({ env });
    const look = bash(
      'pwd; echo "$(expr "$BIG" : ".*")[$SERVER_ONLY]$HERDR_PANE_ID"; node -p \'process.env["odd.name"]\'',
    );
    const { id, held, task, placement } = await startHeld(box, pi, { before: [look] });
    const request = await held.reached;
    expect([request.authorization, request.last.trim()]).toEqual([
      "Bearer key-of-the-parent",
      `${box.repo}\n6000[]${placement.terminal.paneId}\nkept`,
    ]);
    expect(existsSync(join(box.home, "rc-was-read"))).toBe(false);
    const commandLines = execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" });
    expect([commandLines.includes("key-of-the-parent"), commandLines.includes(task)]).toEqual([false, false]);

    held.open();
    await box.awaitRecord(id, "cleaned");
    await herdr.call("server.stop");
    await herdr.exited;
    const files = below(box.root).filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
    expect(files.filter((path) => readFileSync(path).includes("key-of-the-parent"))).toEqual([]);
    expect(
      files.filter(
        (path) => !path.startsWith(box.state) && !path.startsWith(box.agent) && readFileSync(path).includes(task),
      ),
    ).toEqual([]);
    expect(box.model.workerRequests).toHaveLength(2);
  });

  test("invariant 13: five workers come and go, and the focus and the parent's pane stay as they were", async () => {
    const { box, herdr, pi } = await inHerdr();
    for (const label of ["middle", "last"])
      await herdr.call("workspace.create", { cwd: box.repo, label, focus: label === "middle" });
    await herdr.call("pane.report_agent", {
      pane_id: herdr.own.pane_id,
      source: "test",
      agent: "own",
      state: "working",
    });
    const focuses = new Set();
    let isDone = false;
    const replying = pi
      .prompt({ calls: [1, 2, 3, 4, 5].map((number) => ["pions_delegate", { task: `t${number}` }]) })
      .finally(() => {
        isDone = true;
      });
    while (!isDone || (await herdr.labels()).length > 3) focuses.add(await herdr.focused());
    expect((await replying).map(({ state }) => state)).toEqual(Array(5).fill("completed"));
    expect([...focuses, await herdr.focused()]).toEqual(["middle", "middle"]);
    expect(await herdr.pane(herdr.own.pane_id)).toMatchObject({ agent: "own", agent_status: "working" });
  });

  test("after a failure the workspace stays open, says why and asks for attention, until the thread is closed", async () => {
    const { box, herdr, pi } = await inHerdr();
    const { operationId } = await pi.call("pions_delegate", {
      task: box.model.script("the task", { status: 400, error: "No \x1b[2Jquota left" }),
    });
    const { paneId } = box.record(operationId, "identified").placement.terminal;
    await expect
      .poll(() => herdr.screen(paneId))
      .toMatch(
        new RegExp(`the task.*failed \\(provider_error\\).*quota left.*pions show ${operationId.slice(0, 8)}`, "s"),
      );
    await expect.poll(() => herdr.pane(paneId)).toMatchObject({ agent_status: "blocked" });
    expect((await box.awaitRecord(operationId, "cleaned")).workspace).toBe("open");
    await pi.call("pions_close", { operationId });
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
  });

  test("a worker that exits while loading is reported with what its pane showed", async () => {
    const { box, pi } = await inHerdr();
    box.workerExtensions(["breaks-start.js"]);
    expect((await pi.call("pions_delegate", { task: "t" })).text).toMatch(/status 7.*the licence file is missing/s);
  });

  test("closing a worker's workspace fails its operation and leaves nothing that it started", async () => {
    const { box, herdr, pi } = await inHerdr();
    const { id, placement } = await startHeld(box, pi, { before: [bash(SLEEPERS)] });
    await herdr.call("workspace.close", { workspace_id: placement.terminal.workspaceId });
    expect(await box.awaitRecord(id, "ended")).toMatchObject({ state: "failed", cause: { reason: "hung_up" } });
    expect([liveSleepers(box), (await box.awaitRecord(id, "cleaned")).workspace]).toEqual([[], "closed"]);
  });

  test("a cancel closes the workspace, and so does a call that never runs", async () => {
    const { box, herdr, pi } = await inHerdr();
    const { id } = await startHeld(box, pi);
    expect((await pi.call("pions_cancel", { operationId: id })).state).toBe("cancelled");
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
    const writing = gate();
    const replying = pi.call("pions_delegate", { task: "t" }, { writingMs: writing });
    await expect.poll(() => herdr.labels()).toHaveLength(2);
    await pi.send("abort");
    await replying;
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
  });

  test("invariant 13: a restart of Herdr is no success, reruns nothing, and spares the workspace that gets the id", async () => {
    const { box, herdr, pi } = await inHerdr();
    const { id, placement } = await startHeld(box, pi);
    await herdr.kill();
    await herdr.launch();
    for (const label of ["new", "newer"]) await herdr.call("workspace.create", { cwd: box.repo, label });
    const before = await herdr.workspaces();
    expect(before.map(({ workspace_id }) => workspace_id)).toContain(placement.terminal.workspaceId);
    expect((await box.awaitRecord(id, "ended")).state).toMatch(/failed|unknown/);
    expect((await pi.call("pions_close", { operationId: id })).closed).toBe(true);
    await expect
      .poll(() => herdr.labels())
      .toEqual(before.map(({ label }) => label).filter((label) => label !== labelOf(id)));
    expect(isAlive(placement.worker)).toBe(false);
    expect(box.model.workerRequests).toHaveLength(1);
  });

  test("a workspace that a restart brought back is closed by the next Pi, unless a person is in it", async () => {
    const { box, herdr, pi } = await inHerdr();
    const ids = [];
    for (const task of ["a", "b"]) ids.push((await pi.call("pions_delegate", { task })).operationId);
    for (const id of ids) await box.awaitRecord(id, "cleaned");
    for (const id of ["0123abcd", ...ids]) {
      await herdr.call("workspace.create", { cwd: box.repo, label: labelOf(id), focus: id === ids[1] });
    }
    box.pi({ env: herdr.paneEnv });
    await expect.poll(() => herdr.labels()).toEqual(["mine", labelOf("0123abcd"), labelOf(ids[1])]);
    expect((await box.cli("close", ids[1])).stdout).toContain("still open");
  });

  test.runIf(server.isReal)(
    "after a real restart, closing the thread closes the workspace that came back",
    async () => {
      const { box, herdr, pi } = await inHerdr();
      const { operationId } = await pi.call("pions_delegate", {
        task: box.model.script("t", { status: 400, error: "no" }),
      });
      await box.awaitRecord(operationId, "cleaned");
      await herdr.call("server.stop");
      await herdr.exited;
      await herdr.launch();
      await expect.poll(() => herdr.labels()).toEqual(["mine", labelOf(operationId)]);
      expect((await box.cliJson("close", operationId)).workspace).toBe("closed");
      await expect.poll(() => herdr.labels()).toEqual(["mine"]);
    },
  );

  test("a workspace does not close under a person, who goes back with one key", async () => {
    const { box, herdr, pi } = await inHerdr();
    const { id, held, placement } = await startHeld(box, pi);
    const { paneId } = placement.terminal;
    const stepOut = () => herdr.call("pane.send_text", { pane_id: paneId, text: "\x1c" });
    await box.cli("attach", id);
    expect(await herdr.focused()).toBe(labelOf(id));
    await stepOut();
    await expect.poll(() => herdr.focused()).toBe("mine");

    await box.cli("attach", id);
    held.open();
    await expect.poll(() => herdr.screen(paneId)).toMatch(/completed\s+the held answer/);
    expect((await box.awaitRecord(id, "cleaned")).workspace).toBe("open");
    await stepOut();
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
  });

  test.runIf(server.isReal)(
    "invariant 13: when the worker's workspace heads a worktree group, only the worker's pane goes",
    async () => {
      const { box, herdr, pi } = await inHerdr();
      box.git("commit", "--allow-empty", "-m", "first");
      const { id, held, placement } = await startHeld(box, pi);
      await herdr.call("worktree.create", {
        workspace_id: placement.terminal.workspaceId,
        branch: "side",
        label: "side",
        focus: false,
      });
      held.open();
      await box.awaitRecord(id, "cleaned");
      await expect.poll(() => herdr.labels()).toEqual(["mine", "side"]);
    },
  );

  test.runIf(server.isReal)("after a live handoff the workspace still closes, and the focus stays", async () => {
    const { box, herdr, pi } = await inHerdr();
    const { id, held } = await startHeld(box, pi);
    await herdr.call("server.live_handoff");
    await herdr.exited;
    await expect.poll(() => herdr.labels()).toEqual(["mine", labelOf(id)]);
    held.open();
    expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
    await expect.poll(async () => [await herdr.labels(), await herdr.focused()]).toEqual([["mine"], "mine"]);
  });

  test.runIf(server.isReal)(
    "with Herdr's own Pi integration, the pane still shows working, blocked and a failure",
    async () => {
      const { box, herdr, pi } = await inHerdr();
      execFileSync(server.command[0], ["integration", "install", "pi"], {
        env: { ...herdr.env, PI_CODING_AGENT_DIR: box.agent },
      });
      const steps = { answer: call("ask_caller", { question: "Which?" }), after: [{ status: 400, error: "no" }] };
      const { id, held, placement } = await startHeld(box, pi, steps);
      const status = () => herdr.pane(placement.terminal.paneId).then(({ agent_status }) => agent_status);
      expect(box.record(id, "requested").resolved.extensions.join()).not.toContain("herdr-agent-state");
      await expect.poll(status).toBe("working");
      held.open();
      await expect.poll(status).toBe("blocked");
      await pi.call("pions_wait", { operationIds: [id] });
      await pi.call("pions_send", { operationId: id, message: "That." });
      await expect.poll(() => herdr.screen(placement.terminal.paneId)).toContain("Press q");
      await expect
        .poll(() => herdr.pane(placement.terminal.paneId))
        .toMatchObject({ agent: "pions", agent_status: "blocked" });
    },
  );

  test.skipIf(server.isReal).each([
    ["is older than 0.8.0", { STAND_IN_VERSION: "0.7.5" }, /needs Herdr 0\.8\.0 or later, and this is 0\.7\.5/],
    ["refuses the pane", { STAND_IN_FAILS: "layout.apply" }, /Herdr refused layout\.apply/],
  ])("a Herdr that %s gives an error that says so, and no leftover workspace", async (_case, serverEnv, message) => {
    const { herdr, pi } = await inHerdr({ serverEnv });
    expect(await pi.call("pions_delegate", { task: "t" })).toMatchObject({
      error: "launch_failed",
      text: expect.stringMatching(message),
    });
    await expect.poll(() => herdr.labels()).toEqual(["mine"]);
  });
});
