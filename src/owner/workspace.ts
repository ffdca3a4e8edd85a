import { orLog } from "../base/diagnostics.ts";
import type { HostWorkspace } from "../hosts/host.ts";
import { workspaceOf } from "../hosts/hosts.ts";
import type { Workspace } from "../operation/events.ts";
import { keepsScreen } from "../operation/stop-policy.ts";
import { probe, signal } from "../process/identity.ts";
import { untilGone } from "../process/stop.ts";
import { isKeptForPerson } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";

const CLOSE_WAIT_MS = 5000;

/** Says "closed" only when the host confirms that nothing is left, since a restart brings workspaces back. */
async function awaitClosed(folder: OperationFolder, workspace: HostWorkspace, waitMs: number): Promise<Workspace> {
  await untilGone([workspace.holder], waitMs, () => isKeptForPerson(folder));
  if (probe(workspace.holder) === "alive") return "open";
  return (await orLog("close what is left of a workspace", workspace.closeRemains())) ? "closed" : "open";
}

/** What becomes of an operation's workspace by itself, once the operation has ended. */
export async function settleWorkspace({ folder, operation }: Stored): Promise<Workspace> {
  const workspace = workspaceOf(folder);
  return workspace ? awaitClosed(folder, workspace, keepsScreen(operation) ? 0 : CLOSE_WAIT_MS) : "none";
}

/** The holder closes its own workspace, so no other can be hit (invariant 13). */
export async function closeWorkspace(folder: OperationFolder): Promise<Workspace> {
  const workspace = workspaceOf(folder);
  if (!workspace) return "none";
  signal(workspace.holder, "SIGTERM");
  return awaitClosed(folder, workspace, CLOSE_WAIT_MS);
}
