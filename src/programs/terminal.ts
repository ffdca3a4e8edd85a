// The embedded host's launcher: holds the worker's pty for as long as the worker lives, and serves `pions attach`.

import { spawn } from "node-pty";
import { logCrashes } from "../base/diagnostics.ts";
import { unlessMissing } from "../base/files.ts";
import { SIGNALLED_STATUS } from "../base/signals.ts";
import { DEFAULT_SIZE, Screen, screenText } from "../hosts/embedded/screen.ts";
import { unpack } from "../hosts/environment.ts";
import { identityOf, ownIdentity } from "../process/identity.ts";
import { withLimitMark } from "../process/limit-mark.ts";
import { place, readLaunch, writeExitStatus } from "../store/launch-files.ts";
import { OperationFolder } from "../store/layout.ts";
import { socketPath } from "../store/socket-path.ts";

const TERMINAL = { TERM: "xterm-256color", COLORTERM: "truecolor" };
/** Pi ends each query about its terminal with this one, and waits 100 ms for a terminal that stays silent. */
const ATTRIBUTES_QUERY = "\x1b[c";
const ATTRIBUTES_REPLY = "\x1b[?62;22c";

logCrashes("embedded launcher");
const folder = OperationFolder.at(process.argv[2] ?? "");
const { program, args, config } = readLaunch(folder);
const env = unpack(TERMINAL, { id: folder.id, folder: folder.path, cwd: config.cwd });
const [marked, ...markedArgs] = withLimitMark([program, ...args], folder.id);
const pty = spawn(marked, markedArgs, { ...DEFAULT_SIZE, name: TERMINAL.TERM, cwd: config.cwd, env });
const socket = socketPath(folder, "t");
const screen = new Screen();

const terminal = { host: process.argv[3] ?? "embedded", socket };
if (!place(folder, { launcher: ownIdentity(), worker: identityOf(pty.pid), terminal })) pty.kill("SIGKILL");

const viewers = import("../hosts/embedded/viewers.ts").then(({ serveViewers }) =>
  serveViewers(folder, socket, pty, screen),
);

pty.onData((output) => {
  screen.write(output);
  const queries = output.split(ATTRIBUTES_QUERY).length - 1;
  if (queries > 0) pty.write(ATTRIBUTES_REPLY.repeat(queries));
});

// Closing the pty hangs up on the worker, and a launcher that has gone cannot record how that ended.
for (const name of ["SIGTERM", "SIGHUP", "SIGINT"]) process.on(name, () => pty.kill("SIGHUP"));

pty.onExit(async ({ exitCode, signal }) => {
  // A discarded draft has no folder any more.
  unlessMissing(() => writeExitStatus(folder, signal ? SIGNALLED_STATUS + signal : exitCode));
  (await viewers).close();
  const { saveLastOutput } = await import("./last-output.ts");
  await saveLastOutput(folder, async () => screenText(await screen.snapshot()));
  const { adoptOwnerless } = await import("../client/adoption.ts");
  await adoptOwnerless(folder.store);
  process.exit(0);
});
