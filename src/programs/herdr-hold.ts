// The launcher's last step in a Herdr pane, after Pi has exited. Exiting closes the workspace.

import { existsSync } from "node:fs";
import { logCrashes, orLog } from "../base/diagnostics.ts";
import { shortId } from "../base/ids.ts";
import { plain } from "../base/plain.ts";
import { messageOf } from "../base/refusal.ts";
import { adoptOwnerless } from "../client/adoption.ts";
import { untilEnded } from "../client/observe.ts";
import { Anything, callHerdr } from "../hosts/herdr/api.ts";
import { herdrHost } from "../hosts/herdr/host.ts";
import { ownPane, readPane } from "../hosts/herdr/pane.ts";
import { RESET_MODES, workspaceLabel } from "../hosts/host.ts";
import type { Placement } from "../operation/evidence.ts";
import { isSameProcess, ownIdentity } from "../process/identity.ts";
import { until } from "../process/stop.ts";
import { readExitStatus, readPlacement, SIGNALLED_STATUS } from "../store/launch-files.ts";
import { OperationFolder } from "../store/layout.ts";
import { saveLastOutput } from "./last-output.ts";

const [path = "", firstParentPid, hungUp] = process.argv.slice(2);
const folder = OperationFolder.at(path);

async function main(): Promise<void> {
  const placement = readPlacement(folder);
  if (!placement || !isSameProcess(placement.launcher, ownIdentity())) return;
  if (hungUp) {
    await adoptOwnerless(folder.store);
    return;
  }
  process.once("SIGTERM", () => void leave(placement));
  // The owner waits for this, and does without if it fails.
  const readScreen = async (): Promise<string> => (await orLog("read a pane", readPane(placement))) ?? "";
  await orLog("save a worker's last output", saveLastOutput(folder, readScreen));
  const trouble = await awaitTrouble().catch((error) => ({ title: "unknown", message: messageOf(error) }));
  if (!trouble) return leave(placement);

  const command = `pions show ${shortId(folder.id)}`;
  const notice = `\n\n${workspaceLabel(folder.id)}: ${trouble.title}\n${trouble.message}\n\nInspect it with: ${command}\nPress q to close this workspace.\n`;
  process.stdin.setRawMode(true).on("data", (keys) => /^[q\x03\x04]$/.test(keys.toString()) && void leave(placement));
  // A killed Pi leaves the cursor in the middle of its screen.
  const toBottom = (readExitStatus(folder) ?? 0) > SIGNALLED_STATUS ? "\x1b[999;1H" : "";
  process.stdout.write(`${RESET_MODES}${toBottom}${plain(notice).replaceAll("\n", "\r\n")}`);
  await herdrHost.showStatus(placement, {
    title: trouble.title,
    state: "blocked",
    message: `Needs attention: ${command}`,
  });
}

/** What to show once the operation has ended, unless it ended well or was only a draft. */
async function awaitTrouble(): Promise<{ title: string; message: string } | undefined> {
  const isDraft = (): boolean => existsSync(folder.path) && !existsSync(folder.file("log.jsonl"));
  while (!(await until(() => !isDraft(), 1000))) await adoptOwnerless(folder.store);
  if (!existsSync(folder.path)) return undefined;
  const { state, end, request } = (await untilEnded(folder)).operation;
  if (state === "completed" || state === "cancelled") return undefined;
  const title = [request.name, `${state} (${end?.cause?.reason})`].filter(Boolean).join(" ");
  // The rest of the message may be the last output, which is on this screen already.
  return { title, message: end?.cause?.message.split("\nIts last output:")[0] ?? "" };
}

/** After a live handoff to a new Herdr server, a pane whose process exits becomes a shell and takes the focus. */
async function leave(placement: Placement): Promise<void> {
  try {
    const pane = String(process.ppid) === firstParentPid ? undefined : await ownPane(placement);
    if (pane) await callHerdr(pane.socket, "pane.close", { pane_id: pane.paneId }, Anything);
  } finally {
    process.exit(0);
  }
}

logCrashes("Herdr launcher");
void main();
