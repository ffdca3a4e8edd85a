import { once } from "node:events";
import { orLog } from "../../base/diagnostics.ts";
import type { Environment } from "../../base/environment.ts";
import { withFile } from "../../base/files.ts";
import { startDetached } from "../../process/programs.ts";
import type { OperationFolder } from "../../store/layout.ts";
import { pack } from "../environment.ts";
import type { Host } from "../host.ts";
import { noteEarlyExit } from "./early-exit.ts";

/** `host` is the name under which the launcher places the worker. */
export async function startTerminal(folder: OperationFolder, environment: Environment, host: string): Promise<void> {
  // What the launcher itself prints, such as why node-pty did not load, stands in for the worker's output.
  const launcher = withFile(folder.file("launcher-errors"), "w", (errors) =>
    startDetached("terminal", [folder.path, host], pack(environment), errors),
  );
  // Without that note, as on a full disk, the owner finds out when no launcher has turned up.
  void orLog("note a launcher's exit", noteEarlyExit(folder, launcher));
  launcher.stdin?.destroy();
  await once(launcher, "spawn");
}

export const embeddedHost: Host = {
  isAround: () => true,
  findAbsence: () => undefined,
  describe: async () => "the embedded terminal",

  open: (folder, _cwd, environment) => startTerminal(folder, environment, "embedded"),
  workspaceOf: () => undefined,
  findRestored: async () => [],
  viewerSocket: ({ terminal }) => terminal.socket,
};
