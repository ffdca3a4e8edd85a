import { existsSync, rmSync } from "node:fs";
import { logFailure } from "../../base/diagnostics.ts";
import { listFolder, makeFolder, readIfPresent } from "../../base/files.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { withClaim } from "../../owner/ended.ts";
import { ownIdentity } from "../../process/identity.ts";
import { until } from "../../process/stop.ts";
import { type Claim, ownershipOf, releaseClaim, takeClaim } from "../../store/claims.ts";
import { Journal } from "../../store/journal.ts";
import { CheckoutFolder, type RepositoryStore } from "../../store/layout.ts";
import { readIfRequested } from "../../store/read.ts";

/** Runs `use` as the one landing in this checkout. It waits for another, which may be running a check. */
export async function withCheckout<Result>(
  folder: CheckoutFolder,
  { signal, onWait }: { readonly signal?: AbortSignal; onWait?(): void },
  use: () => Promise<Result>,
): Promise<Result> {
  makeFolder(folder.path);
  let claim: Claim | undefined;
  if (ownershipOf(folder).type === "held") onWait?.();
  await until(() => {
    claim = takeClaim(folder, ownIdentity());
    return claim !== undefined || signal?.aborted === true || ownershipOf(folder).type === "unsure";
  }, Number.POSITIVE_INFINITY);
  if (!claim)
    throw new Refusal("unavailable", "Another landing holds this checkout, and nothing was changed. Try again.");
  try {
    await settleLanding(folder);
    return await use();
  } finally {
    releaseClaim(folder, claim);
  }
}

/** Finishes or takes back a landing whose process died. Gives a sentence on it, if there was one. */
async function settleLanding(checkout: CheckoutFolder): Promise<string | undefined> {
  const id = readIfPresent(checkout.file("landing"))?.toString();
  if (id === undefined) return undefined;
  const folder = checkout.store.folder(id);
  const landing = readIfRequested(folder)?.operation.landing;
  const note =
    landing &&
    (await withClaim(folder, async (claim) => {
      const { recoverLanding } = await import("./apply.ts");
      return recoverLanding(Journal.resume(folder), claim);
    }));
  rmSync(checkout.file("landing"));
  return note;
}

/** Sees to every landing in the repository that was cut short. Gives what a person must be told of each. */
export async function recoverLandings(store: RepositoryStore): Promise<string[]> {
  const notes: string[] = [];
  for (const name of listFolder(store.checkouts)) {
    const folder = new CheckoutFolder(store, name);
    const claim = existsSync(folder.file("landing")) ? takeClaim(folder, ownIdentity()) : undefined;
    if (!claim) continue;
    try {
      const note = await settleLanding(folder);
      if (note) notes.push(note);
    } catch (error) {
      logFailure("recover a landing", error);
      notes.push(
        `A landing was cut short and could not be recovered, so its checkout may be half changed: ${messageOf(error)}`,
      );
    } finally {
      releaseClaim(folder, claim);
    }
  }
  return notes;
}
