import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { idleWorktrees } from "../api/changes/prune.ts";
import { failuresSince } from "../base/diagnostics.ts";
import { count, shellWord, size } from "../base/figures.ts";
import { listFolder } from "../base/files.ts";
import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import { storeRoot } from "../base/store-root.ts";
import { MARKER } from "../process/descendants.ts";
import { isSuspended } from "../process/identity.ts";
import { processTable } from "../process/table.ts";
import { ownershipOf } from "../store/claims.ts";
import type { OperationFolder } from "../store/layout.ts";
import { allStores, listIds } from "../store/read.ts";
import { listFolders } from "../store/summaries.ts";
import { troubleOf } from "../store/trouble.ts";
import { type Checks, ok, orElse, problem, type Verdict } from "./doctor-findings.ts";

const DIAGNOSTICS_AGE_MS = 24 * 3_600_000;
const DIAGNOSTICS_LINES = 5;

export const STORE_CHECKS: Checks = {
  Store() {
    const state = storeRoot();
    // Everything else lies below these, and is out of other users' reach if they are.
    const tops = listFolder(state).map((name) => join(state, name));
    const open = tops.filter(
      (path) => (lstatSync(path).mode & 0o077) !== 0 || lstatSync(path).uid !== process.getuid?.(),
    );
    return orElse(
      open.map((path) =>
        problem(`${path} is open to other users`, `Run \`chmod go-rwx ${shellWord(path)}\` as its owner.`),
      ),
      state,
    );
  },

  Operations() {
    const folders = allStores(storeRoot()).flatMap((store) => listIds(store.unfinished).map((id) => store.folder(id)));
    const damaged = listFolders(folders).unreadable;
    const findings = folders
      .filter(({ id }) => !damaged.some(({ operationId }) => operationId === id))
      .flatMap(ownerProblem);
    const unreadable = damaged.map(({ operationId, problem: detail }) =>
      problem(detail, `Restore it, or run \`pions remove ${shortId(operationId)}\`.`),
    );
    return orElse([...findings, ...unreadable], "every unfinished one has a live owner");
  },

  async Worktrees() {
    const idle = (await Promise.all(allStores(storeRoot()).map(idleWorktrees))).flat();
    if (idle.length === 0) return ok("none is lying idle");
    const bytes = idle.reduce((sum, worktree) => sum + worktree.bytes, 0);
    const detail = `${count(idle.length, "worktree")} that nothing is using: ${size(bytes)}`;
    return [
      {
        level: "note",
        detail,
        fix: "Land or discard their work, or run `pions prune --all`, which lists them and asks.",
      },
    ];
  },

  Diagnostics() {
    const recent = failuresSince(Date.now() - DIAGNOSTICS_AGE_MS).slice(-DIAGNOSTICS_LINES);
    return orElse(
      recent.map((detail) => ({ level: "note" as const, detail })),
      "nothing logged in the last day",
    );
  },

  Processes() {
    const markOf = processTable.variable(MARKER);
    const stores = allStores(storeRoot());
    const findings = processTable.entries().flatMap(({ pid, name }) => {
      const id = markOf(pid) ?? "";
      const folders = /^[0-9a-f-]{36}$/.test(id) ? stores.map((store) => store.folder(id)) : [];
      const [summary] = listFolders(folders).summaries;
      if (summary?.endedAt === undefined) return [];
      const detail = `${pid} (${oneLine(name, 40)}) is left from ${summary.state} operation ${shortId(id)}`;
      return {
        level: summary.state === "completed" ? ("note" as const) : ("problem" as const),
        detail,
        fix: `Run \`kill ${pid}\` unless you want it.`,
      };
    });
    return orElse(findings, "none left over");
  },
};

function ownerProblem(folder: OperationFolder): Verdict[] {
  const ownership = ownershipOf(folder);
  const id = shortId(folder.id);
  const trouble = troubleOf(folder);
  if (trouble) return [problem(trouble, `Make room on the disk of ${folder.store.root}, or make it writable again.`)];
  if (ownership.type === "free")
    return existsSync(folder.path)
      ? [problem(`${id} has no owner`, "Run `pions list --all`, which finds it one.")]
      : [];
  const { owner } = ownership.claim;
  if (ownership.type === "unsure")
    return [
      problem(
        `${id} is owned from another pid namespace`,
        `If that container is gone for good, release it with \`: > ${shellWord(folder.file(`claim-${ownership.claim.number}`))}\`.`,
      ),
    ];
  return isSuspended(owner) ? [problem(`the owner of ${id} is suspended`, `Run \`kill -CONT ${owner.pid}\`.`)] : [];
}
