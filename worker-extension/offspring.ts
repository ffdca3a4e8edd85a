import { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { logFailure } from "../src/base/diagnostics.ts";
import { ownPrograms } from "../src/git/program.ts";
import { identityOfEntry } from "../src/process/identity.ts";
import { type ProcessEntry, processTable } from "../src/process/table.ts";
import { noteProcesses } from "../src/store/launch-files.ts";
import type { OperationFolder } from "../src/store/layout.ts";

function hasMembers(groupId: number): boolean {
  try {
    return process.kill(-groupId, 0);
  } catch {
    return false;
  }
}

/**
 * Notes each process that this Pi starts, and what that leaves in its process group. The inherited mark alone would
 * miss a program that overwrites its environment with a title, and on macOS every program of the system.
 *
 * Gives the function to call once the worker has answered. No command is running then, so a child that is still
 * there is an extension's, such as a language server.
 */
export function trackOffspring(folder: OperationFolder): () => void {
  const children = new Set<number>();
  const note = (notes: "offspring" | "services", find: () => (ProcessEntry | undefined)[]): void => {
    try {
      const identities = find().flatMap((entry) => (entry ? identityOfEntry(entry) : []));
      noteProcesses(folder, notes, identities);
    } catch (error) {
      // A note that cannot be written leaves the mark to go by, and must not break the command that it is about.
      logFailure("note a worker's process", error);
    }
  };

  subscribe("child_process", (message) => {
    const child = typeof message === "object" && message !== null && "process" in message && message.process;
    if (!(child instanceof ChildProcess)) return;
    child.once("spawn", () => {
      const { pid = 0 } = child;
      children.add(pid);
      // On macOS each note costs a `ps`.
      if (!ownPrograms.has(child)) note("offspring", () => [processTable.entry(pid)]);
      child.once("exit", () => {
        children.delete(pid);
        if (hasMembers(pid)) note("offspring", () => processTable.entries().filter(({ groupId }) => groupId === pid));
      });
    });
  });
  return () => {
    if (children.size > 0) note("services", () => [...children].map((pid) => processTable.entry(pid)));
  };
}
