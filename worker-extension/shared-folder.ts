import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { orLog } from "../src/base/diagnostics.ts";
import { createOnce } from "../src/base/files.ts";
import { findCheckout } from "../src/git/locate.ts";
import { WORKER_TOOLS } from "../src/operation/configuration.ts";
import type { Assignment } from "./assignment.ts";

/** The check is left out, since the `bash` that it calls is seen. */
const READING_TOOLS = ["read", "grep", "find", "ls", ...WORKER_TOOLS];

/** Notes the checkout's state before the first tool that can write, for the owner to compare with at the end. */
export function installSharedFolder(pi: ExtensionAPI, { config, folder }: Assignment): void {
  let noting: Promise<unknown> | undefined;
  const note = async (): Promise<void> => {
    const cwd = findCheckout(config.cwd);
    if (!cwd) return;
    const { takeFingerprint } = await import("../src/git/fingerprint.ts");
    // After a `/reload` the first note stands.
    createOnce(folder.file("fingerprint.json"), JSON.stringify(await takeFingerprint({ cwd })));
  };
  pi.on("tool_call", async ({ toolName }) => {
    if (READING_TOOLS.includes(toolName)) return;
    noting ??= orLog("note the shared folder's state", note());
    await noting;
  });
}
