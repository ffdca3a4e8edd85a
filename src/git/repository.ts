import { git, gitFields, type Place } from "./run.ts";

export interface CoreSettings {
  readonly autocrlf: string;
  readonly eol: string;
  readonly tracksModes: boolean;
  readonly isSparse: boolean;
}

export async function coreSettings(place: Place): Promise<CoreSettings> {
  const pattern = "^core\\.(autocrlf|eol|filemode|sparsecheckout)$";
  const fields = await gitFields(place, ["config", "-z", "--type=bool-or-str", "--get-regexp", pattern], {
    answers: [1],
  });
  const values = new Map<string, string>();
  for (const field of fields) {
    const [name = "", value = ""] = field.split("\n");
    values.set(name, value);
  }
  return {
    autocrlf: values.get("core.autocrlf") ?? "false",
    eol: values.get("core.eol") ?? "native",
    tracksModes: values.get("core.filemode") !== "false",
    isSparse: values.get("core.sparsecheckout") === "true",
  };
}

/** The folder with this checkout's or worktree's own `HEAD` and index. */
export function gitFolder(place: Place): Promise<string> {
  return git(place, ["rev-parse", "--absolute-git-dir"]);
}

/** The folder that all worktrees of the repository share. */
export function commonFolder(place: Place): Promise<string> {
  return git(place, ["rev-parse", "--path-format=absolute", "--git-common-dir"]);
}

export async function findCommit(place: Place, name: string): Promise<string | undefined> {
  const id = await git(place, ["rev-parse", "--quiet", "--verify", `${name}^{commit}`], { answers: [1] });
  return id || undefined;
}

export function commitTree(place: Place, tree: string, parents: readonly string[], message: string): Promise<string> {
  const flags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
  return git(place, ["commit-tree", "--no-gpg-sign", ...flags, "-m", message, tree]);
}
