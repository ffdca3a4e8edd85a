import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readWindow } from "../src/hosts/tmux/window.ts";
import { findOnPath } from "../src/process/programs.ts";
import { bash, CLI, longTest, sandbox, startHeld } from "./support/test.js";
import { Tmux } from "./support/tmux.js";

async function inTmux(env) {
  const box = await sandbox({ config: { notify: "off" } });
  const tmux = new Tmux(box);
  return { box, tmux, pi: box.pi({ env: { ...tmux.paneEnv, ...env } }) };
}

describe.runIf(findOnPath("tmux"))("in tmux", () => {
  test("a worker gets a window named for it, without the focus, a task or a key, and it closes at the end", async () => {
    const { box, tmux, pi } = await inTmux({ PARENT_KEY: "key-of-the-parent" });
    tmux.run("set-option", "-g", "remain-on-exit", "on");
    const { id, held, task } = await startHeld(box, pi, { name: `#(touch ${box.root}/x);` });
    await expect
      .poll(() => tmux.names())
      .toEqual(["mine", expect.stringMatching(new RegExp(`^＃\\(touch.* ${id.slice(0, 8)}$`))]);
    expect(tmux.focused()).toBe("mine");
    await expect.poll(() => tmux.run("capture-pane", "-p", "-t", "main:1")).toContain(task);
    const visible = [
      execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }),
      tmux.run("show-environment", "-g"),
      tmux.run("show-environment"),
    ].join();
    expect(visible).not.toMatch(new RegExp(`key-of-the-parent|${task}`));

    held.open();
    expect((await box.awaitRecord(id, "cleaned")).workspace).toBe("closed");
    await expect.poll(() => tmux.names()).toEqual(["mine"]);
    expect(existsSync(join(box.root, "x"))).toBe(false);
  });

  test("a window takes a person's keys, stays while they are in it, and closes when they go back", async () => {
    const { box, tmux, pi } = await inTmux();
    const { id, held } = await startHeld(box, pi, { after: ["for you"] });
    await box.run([CLI, "attach", id], { env: tmux.paneEnv });
    await tmux.client.shows("goes back");
    tmux.client.enter("How is it going?");
    await box.awaitRecord(id, "intervened");
    held.open();
    await tmux.client.shows(/for you.*held: \/done/s);
    tmux.client.enter("/done");
    await tmux.client.shows(/completed\nfor you/);
    expect((await box.awaitRecord(id, "cleaned")).workspace).toBe("open");
    tmux.client.type("\x1c");
    await expect.poll(() => tmux.names()).toEqual(["mine"]);
  });

  test("a failed worker's window stays until its thread is closed", async () => {
    const { box, tmux, pi } = await inTmux();
    const { operationId } = await pi.call("pions_delegate", {
      task: box.model.script("t", { status: 400, error: "No quota" }),
    });
    await expect
      .poll(() => tmux.run("capture-pane", "-p", "-t", "main:1"))
      .toMatch(/failed \(provider_error\).*No quota/s);
    await pi.call("pions_close", { operationId });
    await expect.poll(() => tmux.names()).toEqual(["mine"]);
  });

  test("each window shows its own worker at its own size, and Ctrl+C reaches Pi and not the window", async () => {
    const { box, tmux, pi } = await inTmux();
    const [first, second] = [await startHeld(box, pi), await startHeld(box, pi)];
    // A spare may have had a window between the two.
    await expect.poll(() => readWindow(box.store.folder(second.id))).toBeDefined();
    const [one, other] = [first, second].map(({ id }) => readWindow(box.store.folder(id)).paneId);
    const screenOf = (window) => tmux.run("capture-pane", "-p", "-t", window);
    await expect.poll(() => screenOf(one)).toContain(first.task);
    await expect.poll(() => screenOf(other)).toContain(second.task);
    const ruleOf = (pane) => /^─+$/m.exec(screenOf(pane))?.[0].length;
    tmux.run("resize-window", "-t", one, "-x", "61");
    await expect.poll(() => ruleOf(one)).toBe(61);
    tmux.run("send-keys", "-t", one, "half a thought");
    await expect.poll(() => screenOf(one)).toContain("half a thought");
    expect(screenOf(other)).not.toContain("half a thought");
    await expect.poll(() => ruleOf(other)).toBeGreaterThan(61);
    tmux.run("send-keys", "-t", one, "C-c");
    await expect.poll(() => screenOf(one)).not.toContain("half a thought");
    await expect.poll(() => tmux.names()).toHaveLength(3);
  });

  test("a tmux that has stopped reading holds no worker up", async () => {
    const { box, tmux, pi } = await inTmux();
    const noise = bash('head -c 300000 /dev/zero | tr "\\0" x > "/dev/$(ps -o tty= -p $PPID | tr -d " ")"');
    const { id, held, task } = await startHeld(box, pi, { answer: noise, after: ["done"] });
    await expect.poll(() => tmux.run("capture-pane", "-p", "-t", "main:1")).toContain(task);
    const server = Number(tmux.run("display-message", "-p", "#{pid}"));
    process.kill(server, "SIGSTOP");
    held.open();
    expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
    process.kill(server, "SIGCONT");
    expect(box.model.workerRequests.at(-1).results).toEqual(["(no output)"]);
    await expect.poll(() => tmux.names()).toEqual(["mine"]);
  });

  longTest("a window closes when its launcher is killed", async () => {
    const { box, tmux, pi } = await inTmux();
    const { placement } = await startHeld(box, pi);
    await expect.poll(() => tmux.names()).toHaveLength(2);
    process.kill(placement.launcher.pid, "SIGKILL");
    await expect.poll(() => tmux.names()).toEqual(["mine"]);
  });

  test("a worker carries on when its window is killed", async () => {
    const { box, tmux, pi } = await inTmux();
    const { id, held, task } = await startHeld(box, pi);
    await expect.poll(() => tmux.run("capture-pane", "-p", "-t", "main:1")).toContain(task);
    tmux.run("kill-window", "-t", "main:1");
    held.open();
    expect((await box.awaitRecord(id, "ended")).state).toBe("completed");
  });
});
