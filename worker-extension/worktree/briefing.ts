import { oneLine, quote } from "../../src/base/plain.ts";
import type { CopyReport } from "../../src/git/index.ts";
import type { Isolation } from "../../src/operation/configuration.ts";
import type { GuardMessage } from "../../src/pi/messages.ts";
import type { OperationFolder } from "../../src/store/layout.ts";
import { readIfRequested } from "../../src/store/read.ts";

const MAX_LISTED = 100;

function listOf(names: readonly string[], more = 0): string {
  const rest = Math.max(0, names.length - MAX_LISTED) + more;
  const lines = names.slice(0, MAX_LISTED).map((name) => oneLine(name, 300));
  return quote([...lines, ...(rest > 0 ? [`and ${rest} more`] : [])].join("\n"));
}

/** For the system prompt, which survives compaction. */
export function whereabouts(
  { path, checkout }: Isolation,
  report: CopyReport | undefined,
  emptySubmodules: readonly string[],
): string {
  const lines = [
    `You work in a git worktree of your own, ${path}. It is a copy of your caller's checkout, ${checkout}, with its uncommitted files.`,
    "Leave that checkout alone. Where the task names a path in it, use the same path in the worktree.",
    "You need not commit: whatever you leave in the worktree is recorded.",
  ];
  if (report?.leftOut.length)
    lines.push("These ignored files were left out:", listOf(report.leftOut, report.moreLeftOut));
  if (emptySubmodules.length > 0) lines.push("These submodules are empty:", listOf(emptySubmodules));
  return lines.join("\n");
}

/** What other work the worker finds. File names are another worker's words, so they stay out of the system prompt. */
export function newsOfFiles(
  folder: OperationFolder,
  isolation: Isolation,
  isFollowUp: boolean,
): GuardMessage | undefined {
  const content = isFollowUp ? followUpNews(isolation) : sourceNews(folder, isolation);
  return content === undefined ? undefined : { customType: "pions-worktree", content, display: true };
}

function followUpNews({ conflicts, beforeCatchUp, isNew, found, given }: Isolation): string | undefined {
  if (conflicts.length > 0 && beforeCatchUp) {
    return [
      "The checkout's newer changes have been merged into your worktree, and these files conflicted:",
      listOf(conflicts),
      "Resolve any that you have not. A text file has conflict markers, with your side first: remove them.",
      `Any other is as the checkout has it, and \`git show ${beforeCatchUp}:<path>\` gives your side.`,
    ].join("\n");
  }
  const hasChanged = isNew || found !== given;
  return hasChanged ? "Your worktree has been brought up to date. Read a file again before you rely on it." : undefined;
}

function sourceNews({ store }: OperationFolder, { from }: Isolation): string | undefined {
  const source = from === undefined ? undefined : readIfRequested(store.folder(from));
  if (!source) return undefined;
  const { work } = source.operation.end ?? {};
  const lead = `Your worktree holds the work of operation ${from}.`;
  if (!work?.files.length) return `${lead} It has no changed file on record.`;
  const files = listOf(
    work.files.map(({ status, path }) => `${status} ${path}`),
    work.moreFiles,
  );
  return `${lead} It changed:\n${files}\nIts diff is in the file ${source.folder.file("diff")}.`;
}
