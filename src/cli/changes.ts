import { dirname } from "node:path";
import { type ChangeAction, changeWork } from "../api/changes/act.ts";
import type { Lander } from "../api/changes/land.ts";
import { type ChangeOutcome, errorOf } from "../api/changes/outcome.ts";
import { readDiff } from "../api/changes/recorded.ts";
import { realPathOf } from "../base/file-state.ts";
import { plain } from "../base/plain.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";
import { changesOf, changeText } from "../format/changes.ts";
import { diffLines } from "../format/diff.ts";
import { observedOf } from "../format/record.ts";
import { statOfPatch } from "../git/index.ts";
import { findCheckout, findRepository } from "../git/locate.ts";
import { runInShell } from "../process/shell.ts";
import { type OperationFolder, RepositoryStore } from "../store/layout.ts";
import type { Stored } from "../store/read.ts";
import { readOperation } from "../store/read.ts";
import { confirm } from "./confirm.ts";
import { locateAndRecover } from "./find.ts";
import { BY, complain, EXIT_CODES, type Options, paint, print } from "./output.ts";
import { findOwnOperation } from "./own-operation.ts";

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

/** The checkout that the command is run in, if that is one of the operation's repository and no worker's. */
function checkoutHere(folder: OperationFolder): string | undefined {
  const here = findCheckout(process.cwd());
  const isOfRepository = here !== undefined && RepositoryStore.of(findRepository(here)).path === folder.store.path;
  return isOfRepository && dirname(here) !== realPathOf(folder.store.worktrees) ? here : undefined;
}

/** From a worker's shell, the command changes only that worker's folder, and only if the worker could write there. */
function checkoutOfWorker({ operation }: Stored): string {
  const { offeredTools, cwd } = operation.request.resolved;
  if (offeredTools.includes("write") || offeredTools.includes("edit")) return findCheckout(cwd) ?? cwd;
  throw new Refusal("forbidden", "This command acts as the worker that runs it, which cannot write files.");
}

/** `ownCheck` is a check that was given on this very command line. */
function commandLander(
  folder: OperationFolder,
  { isForced, ownCheck }: { isForced?: boolean; ownCheck?: string },
): Lander {
  const own = findOwnOperation();
  if (isForced && (own || !process.stdin.isTTY))
    throw new Refusal("forbidden", "--force is for a person, and works only on a terminal.");
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort(new Refusal("forbidden", "Interrupted. Nothing was changed."));
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, interrupt);
  return {
    by: BY,
    checkout: own ? checkoutOfWorker(own) : checkoutHere(folder),
    isForced,
    signal: interrupted.signal,
    onWait: () => complain("Waiting for another landing in this checkout."),
    runner: {
      async allow(commands, wasConfined) {
        complain(
          `This runs on the merged files first, outside the checkout:\n${commands.map((command) => `$ ${command}`).join("\n")}`,
        );
        if (commands.every((command) => command === ownCheck)) return;
        if (own) throw new Refusal("forbidden", "Nothing was landed. A worker lands checked work with pions_changes.");
        if (!wasConfined) return;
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

function changeData(outcome: ChangeOutcome): object {
  const { stored, type, ...rest } = outcome;
  return { operationId: stored.folder.id, outcome: type, error: errorOf(outcome), ...rest, ...observedOf(stored) };
}

export async function changeCommand(
  action: ChangeAction,
  id: string,
  options: Options & { force?: boolean },
): Promise<void> {
  const folder = await locateAndRecover(id);
  const outcome = await changeWork(action, folder, BY, () => commandLander(folder, { isForced: options.force }));
  print(
    options,
    () => changeData(outcome),
    () => [plain(changeText(outcome))],
  );
  if (errorOf(outcome)) process.exitCode = EXIT_CODES.forbidden;
}

/** The last step of `pions run --land`. It says what came of it on standard error, which leaves the answer alone. */
export async function landForRun(
  folder: OperationFolder,
  ownCheck: string | undefined,
): Promise<{ landing: object; error?: string }> {
  try {
    const outcome = await changeWork("land", folder, BY, () => commandLander(folder, { ownCheck }));
    complain(changeText(outcome));
    return { landing: changeData(outcome), error: errorOf(outcome) };
  } catch (error) {
    const { code, message } = asRefusal(error);
    complain(`Operation ${folder.id} completed, and is not landed. ${message}`);
    return { landing: { error: code, message }, error: code };
  }
}
