import { once } from "node:events";
import { startDetached } from "../../process/programs.ts";
import { readIfPresent, unlessMissing, withFile } from "../../store/files.ts";
import { pack } from "../environment.ts";
import type { Host } from "../hosts.ts";
import { readPlacement, writeExitStatus } from "../launch-files.ts";

export const embeddedHost: Host = {
  async open(folder, _cwd, environment) {
    // What the launcher itself prints, such as why node-pty did not load, stands in for the worker's output.
    const launcher = withFile(folder.file("output"), "w", (errors) =>
      startDetached("terminal", [folder.path], pack(environment), errors),
    );
    launcher.once("exit", (status) => {
      if (status && !readPlacement(folder)) unlessMissing(() => writeExitStatus(folder, status));
    });
    launcher.stdin?.destroy();
    await once(launcher, "spawn");
  },

  async lastOutput(folder) {
    const saved = readIfPresent(folder.file("output"));
    if (!saved) return "";
    const { screenText } = await import("./screen.ts");
    return screenText(saved.toString());
  },
};
