import type { Environment } from "../../base/environment.ts";
import type { OperationFolder } from "../../store/layout.ts";
import type { Host } from "../host.ts";
import { Launcher } from "./launcher.ts";

let launcher: Launcher | undefined;

/** `host` is the name under which the launcher places the worker. */
export async function startTerminal(folder: OperationFolder, environment: Environment, host: string): Promise<void> {
  if (!launcher?.takesOrders) launcher = new Launcher();
  await launcher.launch(folder, { host, environment });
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
