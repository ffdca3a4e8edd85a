import { Refusal } from "../../base/refusal.ts";
import { REF_ROOT } from "../refs.ts";
import { git, gitLines, type Place } from "../run.ts";

const MAX_SUFFIX = 100;

/** `pions/<id>`, or `pions-<id>` beside a branch named `pions`, with a number added if that is taken. */
export async function chooseBranch(checkout: Place, shortId: string): Promise<string> {
  const branches = await gitLines(checkout, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
  const stem = branches.includes("pions") ? `pions-${shortId}` : `pions/${shortId}`;
  for (let number = 1; number <= MAX_SUFFIX; number++) {
    const name = number === 1 ? stem : `${stem}-${number}`;
    if (!branches.some((branch) => branch === name || branch.startsWith(`${name}/`))) return name;
  }
  throw new Refusal("unavailable", `Every branch name like ${stem} is taken. Delete some, then try again.`);
}

/** Call it with the registry's lock held. */
export async function findBranch(checkout: Place, branch: string) {
  const ref = `refs/heads/${branch}`;
  const lines = await gitLines(checkout, ["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", ref]);
  const [name, tip, worktree] = lines[0]?.split(" ") ?? [];
  return name === ref && tip ? { tip, isCheckedOut: Boolean(worktree) } : undefined;
}

/** A branch stays if it is checked out, or if nothing else keeps its commits. Call it with the registry's lock held. */
export async function deleteBranchIfSafe(checkout: Place, branch: string): Promise<"gone" | "kept"> {
  const found = await findBranch(checkout, branch);
  if (!found) return "gone";
  const keepers = [`--glob=${REF_ROOT}/*`, `--exclude=${branch}`, "--branches"];
  const unkept = await git(checkout, ["rev-list", "--max-count=1", found.tip, "--not", ...keepers]);
  if (found.isCheckedOut || unkept) return "kept";
  await git(checkout, ["update-ref", "-d", `refs/heads/${branch}`, found.tip]);
  return "gone";
}
