import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { spawn } from "node-pty";
import { PI } from "../e2e/support/sandbox.js";
import { openWorkspace } from "../src/hosts/herdr/host.ts";
import { timed } from "./measure.js";

/** Runs a Pi TUI with no Pions, in the contender's kind of host. */
export async function startBarePi({ box, herdr, extensions = [] }, args, more) {
  const command = [
    process.execPath,
    PI,
    "--no-extensions",
    ...extensions.flatMap((path) => ["--extension", path]),
    ...args,
  ];
  const env = { ...Object.fromEntries(Object.entries(box.env).filter(([name]) => !name.startsWith("HERDR"))), ...more };
  if (herdr) return openWorkspace(herdr.socket, "bare", { cwd: box.repo, env, command });
  const pty = spawn(command[0], command.slice(1), { name: "xterm-256color", cols: 120, rows: 40, cwd: box.repo, env });
  // As the embedded host does. Without a reply, Pi would wait 100 ms and flatter Pions.
  pty.onData((output) => pty.write("\x1b[?62;22c".repeat(output.split("\x1b[c").length - 1)));
}

/** The time of a bare Pi TUI's boot, one turn and exit. */
export async function timeBarePi(entrant, task) {
  const EXIT_SOCKET = join(entrant.box.root, "exit.sock");
  const server = createServer().listen(EXIT_SOCKET);
  const exited = once(server, "connection").then(([socket]) => once(socket.resume(), "close"));
  const args = ["--extension", join(import.meta.dirname, "exit-when-settled.cjs"), task];
  const ms = await timed(() => Promise.all([startBarePi(entrant, args, { EXIT_SOCKET }), exited]));
  server.close();
  return ms;
}
