// The launcher's last step in a Herdr pane, after Pi has exited. Exiting closes the workspace.
import { logCrashes, orLog } from "../base/diagnostics.ts";
import { adoptOwnerless } from "../client/adoption.ts";
import { carriedEnvironment } from "../hosts/environment.ts";
import { Anything, callHerdr } from "../hosts/herdr/api.ts";
import { herdrWorkspace, ownPane, readPane } from "../hosts/herdr/pane.ts";
import type { Placement } from "../operation/evidence.ts";
import { isSameProcess, ownIdentity } from "../process/identity.ts";
import { readPlacement } from "../store/launch-files.ts";
import { OperationFolder } from "../store/layout.ts";
import { holdWorkspace } from "./holding.ts";
import { saveLastOutput } from "./last-output.ts";

const [path = "", firstParentPid, hungUp] = process.argv.slice(2);
const folder = OperationFolder.at(path);

/** After a live handoff to a new Herdr server, a pane whose process exits becomes a shell and takes the focus. */
async function closeIfHandedOff(placement: Placement): Promise<void> {
  const pane = String(process.ppid) === firstParentPid ? undefined : await ownPane(placement);
  if (pane) await callHerdr(pane.socket, "pane.close", { pane_id: pane.paneId }, Anything);
}

async function main(): Promise<void> {
  const placement = readPlacement(folder);
  if (!placement || !isSameProcess(placement.launcher, ownIdentity())) return;
  if (hungUp) {
    await adoptOwnerless(folder.store);
    return;
  }
  const readScreen = async (): Promise<string> => (await orLog("read a pane", readPane(placement))) ?? "";
  await orLog("save a worker's last output", saveLastOutput(folder, carriedEnvironment(), readScreen));
  await holdWorkspace(folder, herdrWorkspace(folder, placement));
  await orLog("close a pane", closeIfHandedOff(placement));
  process.exit(0);
}

logCrashes("Herdr launcher");
void main();
