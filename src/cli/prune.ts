import { idleWorktrees, prune } from "../api/changes/prune.ts";
import { count, size } from "../base/figures.ts";
import { worktreeLine } from "../format/worktrees.ts";
import { emptyTrash } from "../git/index.ts";
import { confirmRemoval } from "./confirm.ts";
import { BY, type Options, print } from "./output.ts";
import { refuseInWorker } from "./own-operation.ts";
import { storesIn } from "./selection.ts";

export async function pruneCommand(options: Options & { all?: boolean; yes?: boolean }): Promise<void> {
  refuseInWorker("pruning");
  const stores = await storesIn(options);
  const worktrees = (await Promise.all(stores.map(idleWorktrees))).flat();
  const bytes = worktrees.reduce((sum, worktree) => sum + worktree.bytes, 0);
  const amount = `${count(worktrees.length, "worktree")}, ${size(bytes)}`;
  for (const worktree of worktrees) process.stderr.write(`${worktreeLine(worktree)}\n`);
  if (worktrees.length > 0 && !options.yes) await confirmRemoval(`Delete ${amount}, with all that is not on record?`);
  for (const worktree of worktrees) await prune(worktree, BY);
  await Promise.all(stores.map((store) => emptyTrash(store.worktrees)));
  print(
    options,
    () => ({ removed: worktrees.map(({ path }) => path), bytes }),
    () => [`Removed ${amount}.`],
  );
}
