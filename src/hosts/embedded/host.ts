import type { Environment } from "../../base/environment.ts";
import type { OperationFolder } from "../../store/layout.ts";
import type { Host } from "../host.ts";
import { Launcher } from "./launcher.ts";

let launcher: Launcher | undefined;

/** `host` is the name under which the launcher places the worker. Gives the launcher's pid. */
export function startTerminal(
  folder: OperationFolder,
  environment: Environment,
  host: string,
): Promise<number | undefined> {
  if (!launcher?.takesOrders) launcher = new Launcher();
  return launcher.launch(folder, { host, environment });
}

export const embeddedHost: Host = {
  isAround: () => true,
  findAbsence: () => undefined,
  describe: async () => "the embedded terminal",

  async open(folder, _cwd, environment) {
    await startTerminal(folder, environment, "embedded");
  },
  workspaceOf: () => undefined,
  findRestored: async () => [],
  viewerSocket: ({ terminal }) => terminal.socket,
};
