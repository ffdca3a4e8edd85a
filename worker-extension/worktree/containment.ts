import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { orLog } from "../../src/base/diagnostics.ts";
import { realPathOf } from "../../src/base/file-state.ts";
import { changedBetween, type Fingerprint, takeFingerprint } from "../../src/git/index.ts";
import { findCheckout } from "../../src/git/locate.ts";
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
  const watched = new Map<string, { checkout: string; before: Fingerprint }>();

  pi.on("tool_call", async ({ toolName, toolCallId, input }) => {
    if (toolName === "bash") {
      const command = String(input.command).replaceAll(worktree, "");
      const checkout = checkouts.find((one) => spellingsOf(one, cwd).some((spelling) => command.includes(spelling)));
      const before = checkout && (await orLog("look at a checkout", takeFingerprint({ cwd: checkout })));
      if (checkout && before) watched.set(toolCallId, { checkout, before });
    }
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
    const watch = watched.get(toolCallId);
    if (!watch) return undefined;
    watched.delete(toolCallId);
    const checkout = { cwd: watch.checkout };
    const changed = await changedBetween(checkout, watch.before, await takeFingerprint(checkout));
    if (changed.length === 0) return undefined;
    const paths = changed.slice(0, MAX_EVIDENCE_ENTRIES).map(({ path }) => path);
    assignment.note({ type: "strayed", checkout: watch.checkout, paths });
    const text = `Your caller's checkout changed during that command, and your caller will be told. Work only in ${worktree}.`;
    return { content: [...content, { type: "text", text }] };
  });
}
