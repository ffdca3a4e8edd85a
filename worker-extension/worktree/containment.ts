import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { orLog } from "../../src/base/diagnostics.ts";
import { realPathOf } from "../../src/base/file-state.ts";
import { writePrivate } from "../../src/base/files.ts";
import { findCheckout } from "../../src/git/locate.ts";
import type { CheckoutWatch } from "../../src/git/watch.ts";
import { changedSince, watchCheckout } from "../../src/git/watch.ts";
import { MAX_EVIDENCE_ENTRIES } from "../../src/operation/evidence.ts";
import { toolPath } from "../../src/pi/paths.ts";
import type { Assignment } from "../assignment.ts";

const isWithin = (folder: string, path: string): boolean => `${path}/`.startsWith(`${folder}/`);

/** The ways in which a command would spell the checkout. */
function spellingsOf(checkout: string, cwd: string): string[] {
  const home = realPathOf(homedir());
  const belowHome = isWithin(home, checkout)
    ? ["~", "HOME", "HOME}", 'HOME"'].map((lead) => lead + checkout.slice(home.length))
    : [];
  return [checkout, checkout.replaceAll(" ", "\\ "), relative(cwd, checkout), ...belowHome];
}

/** Keeps `write` and `edit` out of the checkouts that are off limits, and reports what a shell command changes there. */
export function installContainment(pi: ExtensionAPI, assignment: Assignment, checkouts: readonly string[]): void {
  const { cwd } = assignment.config;
  const worktree = findCheckout(cwd) ?? cwd;
  const watched = new Map<string, CheckoutWatch>();
  // For the owner to compare with, should the worker be stopped in the middle of such a command.
  const noteWatched = (): void =>
    writePrivate(assignment.folder.file("watched.json"), JSON.stringify([...watched.values()]));

  const watch = async (toolCallId: string, command: string): Promise<void> => {
    const checkout = checkouts.findLast((one) => spellingsOf(one, cwd).some((spelling) => command.includes(spelling)));
    if (!checkout) return;
    const inside = spellingsOf(checkout, cwd).reduce((text, spelling) => text.replaceAll(spelling, " "), command);
    watched.set(toolCallId, await watchCheckout(checkout, inside.split(/[\s"'`;|&<>()=]+/)));
    noteWatched();
  };

  pi.on("tool_call", async ({ toolName, toolCallId, input }) => {
    if (toolName === "bash")
      await orLog("look at a checkout", watch(toolCallId, String(input.command).replaceAll(worktree, "")));
    if ((toolName !== "write" && toolName !== "edit") || typeof input.path !== "string") return undefined;
    const path = realPathOf(toolPath(cwd, input.path));
    const checkout = isWithin(worktree, path) ? undefined : checkouts.findLast((one) => isWithin(one, path));
    if (!checkout) return undefined;
    const right = join(worktree, relative(checkout, path));
    return {
      block: true,
      reason: `${path} is outside your worktree, in files that you must leave alone. Use ${right}.`,
    };
  });

  pi.on("tool_result", async ({ toolCallId, content }) => {
    const found = watched.get(toolCallId);
    if (!found) return undefined;
    const paths = (await changedSince(found)).slice(0, MAX_EVIDENCE_ENTRIES);
    watched.delete(toolCallId);
    if (paths.length === 0) {
      noteWatched();
      return undefined;
    }
    // An operation that is being cancelled takes no report, and then the note must stay.
    if (!assignment.state.exit) noteWatched();
    assignment.note({ type: "strayed", checkout: found.checkout, paths });
    const text = `Your caller's checkout changed during that command, and your caller will be told. Work only in ${worktree}.`;
    return { content: [...content, { type: "text", text }] };
  });
}
