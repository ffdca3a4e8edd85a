import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Terminal } from "./terminal.js";

/** A real tmux server on a private socket, with a client attached to one window that stands for the user's. */
export class Tmux {
  constructor(box) {
    this.socket = join(box.root, "tmux.sock");
    this.env = { PATH: box.env.PATH, HOME: box.home, LANG: "C.UTF-8" };
    this.run("-f", "/dev/null", "new-session", "-d", "-s", "main", "-n", "mine", "-x", "100", "-y", "30", "sleep 600");
    this.client = new Terminal("tmux", ["-S", this.socket, "attach"], { env: this.env });
    /** What a Pi in the user's window has in its environment. */
    this.paneEnv = { TMUX: `${this.socket},1,0`, TMUX_PANE: this.run("display-message", "-p", "#{pane_id}") };
  }

  run(...args) {
    return execFileSync("tmux", ["-S", this.socket, ...args], { env: this.env, encoding: "utf8" }).trim();
  }

  names() {
    return this.run("list-windows", "-F", "#{window_name}").split("\n");
  }

  focused() {
    return this.run("display-message", "-p", "-t", "main:", "#{window_name}");
  }
}
