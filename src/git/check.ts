import { codeOf, messageOf, Refusal } from "../base/refusal.ts";
import { findFiles } from "./disk.ts";
import { findCommit } from "./repository.ts";
import { git, type Place } from "./run.ts";
import { readStatus } from "./status.ts";

export interface SizeLimit {
  readonly files: number;
  readonly bytes: number;
}

const MIB = 1024 * 1024;
export const MAX_UNCOMMITTED: SizeLimit = { files: 10_000, bytes: 256 * MIB };

/** Refuses a folder that no worktree can be made from. Gives the top of its checkout. */
export async function checkCheckout(place: Place, limit = MAX_UNCOMMITTED): Promise<Place> {
  await checkVersion(place);
  const checkout = { ...place, cwd: await findTop(place) };
  await requireHead(checkout);
  await checkSize(checkout, limit);
  return checkout;
}

export async function requireHead(checkout: Place): Promise<string> {
  const head = await findCommit(checkout, "HEAD");
  if (head) return head;
  throw new Refusal("invalid_input", `${checkout.cwd} has no commit yet. Make a first commit, then try again.`);
}

async function checkVersion(place: Place): Promise<void> {
  const text = await git({ ...place, cwd: "/" }, ["version"]).catch((error: unknown) => {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Refusal("unavailable", "A worktree needs git, which is not on the PATH. Install git 2.38 or newer.");
  });
  const [major = 0, minor = 0] = (text.match(/\d+/g) ?? []).map(Number);
  if (major > 2 || (major === 2 && minor >= 38)) return;
  throw new Refusal("unavailable", `A worktree needs git 2.38 or newer, and this is ${text}. Upgrade git.`);
}

async function findTop(place: Place): Promise<string> {
  try {
    return await git(place, ["rev-parse", "--show-toplevel"]);
  } catch (error) {
    place.signal?.throwIfAborted();
    throw new Refusal(
      "invalid_input",
      `A worktree needs a git checkout, and ${place.cwd} is not in one (${messageOf(error)}).`,
    );
  }
}

async function checkSize(checkout: Place, limit: SizeLimit): Promise<void> {
  const { uncommitted } = await readStatus(checkout);
  if (uncommitted.length > limit.files) throw tooLarge(`${uncommitted.length} files`, `${limit.files}`);
  const files = await findFiles(checkout.cwd, uncommitted);
  const bytes = [...files.values()].reduce((sum, stats) => sum + stats.size, 0);
  if (bytes > limit.bytes) throw tooLarge(`${Math.ceil(bytes / MIB)} MiB`, `${Math.ceil(limit.bytes / MIB)} MiB`);
}

function tooLarge(found: string, allowed: string): Refusal {
  const cause = `The checkout has ${found} uncommitted or untracked, and a worktree takes at most ${allowed}.`;
  return new Refusal("invalid_input", `${cause} Commit or ignore some of what \`git status\` lists.`);
}
