// The launcher's first step in a Herdr pane: says where the worker is, then becomes Pi under the same pid.

import { logCrashes } from "../base/diagnostics.ts";
import { currentEnvironment } from "../base/environment.ts";
import { unlessMissing } from "../base/files.ts";
import { carriedEnvironment, workerEnvironment } from "../hosts/environment.ts";
import { identityOf, ownIdentity } from "../process/identity.ts";
import { withLimitMark } from "../process/limit-mark.ts";
import { place, readLaunch } from "../store/launch-files.ts";
import { OperationFolder } from "../store/layout.ts";

logCrashes("Herdr launcher");
const folder = OperationFolder.at(process.argv[2] ?? "");
// A draft that is discarded loses its folder at any moment.
const { program, args, config } = unlessMissing(() => readLaunch(folder)) ?? process.exit(0);
const pane = currentEnvironment();
const { HERDR_SOCKET_PATH: socket = "", HERDR_WORKSPACE_ID: workspaceId = "", HERDR_PANE_ID: paneId = "" } = pane;
const terminal = { host: "herdr", socket, workspaceId, paneId } as const;

const placement = { launcher: identityOf(process.ppid), worker: ownIdentity(), terminal };

if (unlessMissing(() => place(folder, placement))) {
  if (!process.execve) throw new Error(`Pions needs Node 22.19 or later, and this is ${process.version}`);
  // Herdr starts a pane in the home folder when its own is missing.
  process.chdir(config.cwd);
  const command = withLimitMark([program, ...args], folder.id);
  const worker = { id: folder.id, folder: folder.path, cwd: config.cwd };
  process.execve(command[0], command, workerEnvironment(carriedEnvironment(), pane, worker));
}
