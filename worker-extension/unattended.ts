import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { BUILT_IN_TOOLS } from "../src/operation/configuration.ts";

/** Gets Pi past the two places where it counts on a person with a shell. Once for the process. */
export function runUnattended(): void {
  // After a deprecation warning, Pi waits for any key before it starts, and waits with `once`.
  const pressKey = (event: string): void => {
    if (event !== "data") return;
    process.stdin.off("newListener", pressKey);
    queueMicrotask(
      () =>
        process.stdin.rawListeners("data").some((listener) => "listener" in listener) &&
        process.stdin.emit("data", Buffer.alloc(0)),
    );
  };
  process.stdin.on("newListener", pressKey);

  // Ctrl+Z takes the TUI down until a SIGCONT, and no shell is there to send one.
  process.on("SIGTSTP", () => process.kill(process.pid, "SIGCONT"));
}

/** Pi restores the tools that a session last had, and a person may have opened it without the worker's extensions. */
export function activateExtensionTools(pi: ExtensionAPI): void {
  const declarable = pi.getAllTools().filter(({ exposure }) => exposure === "direct" || exposure === "model-only");
  const added = declarable
    .map(({ name }) => name)
    .filter((name) => !BUILT_IN_TOOLS.includes(name) && name !== "powershell");
  pi.setActiveTools([...new Set([...pi.getActiveTools(), ...added])]);
}
