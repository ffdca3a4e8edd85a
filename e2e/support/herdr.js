import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { callHerdr } from "../../src/hosts/herdr/api.ts";

const CONFIG = "onboarding = false\n[update]\nversion_check = false\nmanifest_check = false\n";

/** The servers that the Herdr suite runs against. */
export const HERDRS = [
  { name: "stand-in", command: [process.execPath, join(import.meta.dirname, "herdr-stand-in.js")] },
  ...(process.env.HERDR_BIN ? [{ name: "real Herdr", command: [process.env.HERDR_BIN, "server"], isReal: true }] : []),
];

/** A private Herdr server in a sandbox, with one workspace that stands for the user's. */
export class Herdr {
  static async start(box, { command }, env) {
    const herdr = new Herdr(box, command, env);
    await herdr.launch();
    herdr.own = (await herdr.call("workspace.create", { cwd: box.repo, label: "mine", focus: true })).root_pane;
    const { workspace_id, tab_id, pane_id } = herdr.own;
    /** What a Pi in the user's pane has in its environment. */
    herdr.paneEnv = {
      HERDR_ENV: "1",
      HERDR_SOCKET_PATH: herdr.socket,
      HERDR_WORKSPACE_ID: workspace_id,
      HERDR_TAB_ID: tab_id,
      HERDR_PANE_ID: pane_id,
    };
    return herdr;
  }

  constructor(box, command, env) {
    this.command = command;
    this.socket = join(box.root, "herdr.sock");
    this.config = join(box.root, "herdr-config");
    box.write(join(this.config, "herdr/config.toml"), CONFIG);
    const folders = { XDG_CONFIG_HOME: this.config, XDG_STATE_HOME: join(box.root, "herdr-state") };
    this.env = {
      PATH: box.env.PATH,
      HOME: box.home,
      SHELL: "/bin/bash",
      HERDR_SOCKET_PATH: this.socket,
      ...folders,
      ...env,
    };
  }

  async launch() {
    this.child = spawn(this.command[0], this.command.slice(1), { env: this.env, stdio: "ignore" });
    this.exited = once(this.child, "exit");
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.workspaces();
      } catch (error) {
        if (attempt === 500) throw error;
        await sleep(20);
      }
    }
  }

  async kill() {
    this.child.kill("SIGKILL");
    await this.exited;
  }

  call(method, params = {}) {
    return callHerdr(this.socket, method, params, v.any());
  }

  async workspaces() {
    return (await this.call("workspace.list")).workspaces;
  }

  async labels() {
    return (await this.workspaces()).map(({ label }) => label);
  }

  async focused() {
    return (await this.workspaces()).find(({ focused }) => focused)?.label;
  }

  async pane(pane_id) {
    return (await this.call("pane.get", { pane_id })).pane;
  }

  async screen(pane_id) {
    return (await this.call("pane.read", { pane_id, source: "visible" })).read.text;
  }
}
