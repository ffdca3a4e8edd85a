import { type ChangeAction, changeWork } from "../api/changes/act.ts";
import type { Lander } from "../api/changes/land.ts";
import { type ChangeOutcome, errorOf } from "../api/changes/outcome.ts";
import { readDiff, recordedOf } from "../api/changes/recorded.ts";
import { plain } from "../base/plain.ts";
import { Refusal } from "../base/refusal.ts";
import { changesOf, changeText } from "../format/changes.ts";
import { diffLines } from "../format/diff.ts";
import { observedOf } from "../format/record.ts";
import { statOfPatch } from "../git/index.ts";
import { findCheckout, findRepository } from "../git/locate.ts";
import { runInShell } from "../process/shell.ts";
import { type OperationFolder, RepositoryStore } from "../store/layout.ts";
import { readOperation } from "../store/read.ts";
import { confirm } from "./confirm.ts";
import { locateAndRecover } from "./find.ts";
import { BY, complain, EXIT_CODES, type Options, paint, print } from "./output.ts";

const STYLES = { header: "bold", hunk: "cyan", added: "green", removed: "red", context: "none" } as const;

export async function diffCommand(id: string, options: Options & { stat?: boolean }): Promise<void> {
  const stored = readOperation(await locateAndRecover(id));
  const patch = readDiff(stored);
  if (!options.json && !options.stat && !process.stdout.isTTY) return void process.stdout.write(patch);
  const stat = options.stat ? await statOfPatch(patch) : undefined;
  print(
    options,
    () => ({ operationId: stored.folder.id, changes: changesOf(stored.operation), text: stat ?? patch.toString() }),
    () => (stat ? [plain(stat)] : diffLines(patch, (kind, line) => paint(STYLES[kind], line))),
  );
}

/** The checkout that the command is run in, if that is one of the operation's repository and not its own worktree. */
function checkoutHere(folder: OperationFolder): string | undefined {
  const here = findCheckout(process.cwd());
  const isOfRepository = here !== undefined && RepositoryStore.of(findRepository(here)).path === folder.store.path;
  return isOfRepository && here !== recordedOf(readOperation(folder)).isolation.path ? here : undefined;
}

/** `isOwnCheck` means that the person gave the check on this very command line. */
export function commandLander(
  folder: OperationFolder,
  { isForced, isOwnCheck }: { isForced?: boolean; isOwnCheck?: boolean },
): Lander {
  const interrupted = new AbortController();
  process.once("SIGINT", () => interrupted.abort(new Refusal("forbidden", "Interrupted. Nothing was changed.")));
  return {
    by: BY,
    checkout: checkoutHere(folder),
    isForced,
    signal: interrupted.signal,
    runner: {
      async allow(commands, wasConfined) {
        complain(
          `This runs on the merged files first, outside the checkout:\n${commands.map((command) => `$ ${command}`).join("\n")}`,
        );
        if (isOwnCheck || !wasConfined) return;
        if (process.stdin.isTTY && (await confirm("No gate has let it run unconfined. Run it, outside any sandbox?")))
          return;
        throw new Refusal(
          "forbidden",
          "Nothing was landed: only a person on a terminal can let that command run outside a sandbox.",
        );
      },
      run: (command, cwd) => runInShell(command, cwd, interrupted.signal),
    },
  };
}

export function outcomeData(outcome: ChangeOutcome): object {
  const { stored, type, ...rest } = outcome;
  return { operationId: stored.folder.id, outcome: type, error: errorOf(outcome), ...rest, ...observedOf(stored) };
}

export async function changeCommand(
  action: ChangeAction,
  id: string,
  options: Options & { force?: boolean },
): Promise<void> {
  if (options.force && !process.stdin.isTTY)
    throw new Refusal("forbidden", "--force is for a person, and works only on a terminal.");
  const folder = await locateAndRecover(id);
  const outcome = await changeWork(action, folder, BY, () => commandLander(folder, { isForced: options.force }));
  print(
    options,
    () => outcomeData(outcome),
    () => [plain(changeText(outcome))],
  );
  if (errorOf(outcome)) process.exitCode = EXIT_CODES.forbidden;
}
