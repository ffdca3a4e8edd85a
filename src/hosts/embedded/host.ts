import { once } from "node:events";
import { orLog } from "../../base/diagnostics.ts";
import { withFile } from "../../base/files.ts";
import { startDetached } from "../../process/programs.ts";
import { readPlacement, writeExitStatus } from "../../store/launch-files.ts";
import { pack } from "../environment.ts";
import type { Host } from "../host.ts";

export const embeddedHost: Host = {
  hasWorkspaces: false,
  isAround: () => true,
  findAbsence: () => undefined,
  describe: async () => "the embedded terminal",

  async open(folder, _cwd, environment) {
    // What the launcher itself prints, such as why node-pty did not load, stands in for the worker's output.
    const launcher = withFile(folder.file("launcher-errors"), "w", (errors) =>
      startDetached("terminal", [folder.path], pack(environment), errors),
    );
    const noteEarlyExit = async (): Promise<void> => {
      const [status] = await once(launcher, "exit");
      if (status && !readPlacement(folder)) writeExitStatus(folder, status);
    };
    // Without that note, as on a full disk, the owner finds out when no launcher has turned up.
    void orLog("note a launcher's exit", noteEarlyExit());
    launcher.stdin?.destroy();
    await once(launcher, "spawn");
  },

  showStatus: async () => undefined,
  focus: async () => false,
  viewerSocket: ({ terminal }) => terminal.socket,
};
