import { truncateSync } from "node:fs";
import * as v from "valibot";
import { createOnce, listFolder, readIfPresent } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { ProcessIdentity } from "../operation/evidence.ts";
import { probe } from "../process/identity.ts";
import { type CheckoutFolder, OperationFolder } from "./layout.ts";
import { socketPath } from "./socket-path.ts";

const Holder = v.object({ owner: ProcessIdentity, socket: v.string() });

type Claimable = OperationFolder | CheckoutFolder;

/** The right to write an operation's log, and where its holder listens. Or the right to land in a checkout. */
export const Claim = v.object({ ...Holder.entries, number: v.number() });
export type Claim = v.InferOutput<typeof Claim>;

export type Ownership =
  { readonly type: "free"; readonly lastNumber: number } | { readonly type: "held" | "unsure"; readonly claim: Claim };

/** Claims are never synced: one that a reboot emptied or garbled had a holder that the reboot ended. */
export function ownershipOf(folder: Claimable): Ownership {
  const numbers = listFolder(folder.path).map((name) => Number(/^claim-(\d+)$/.exec(name)?.[1] ?? 0));
  const number = Math.max(0, ...numbers);
  const holder = parseAs(Holder, readIfPresent(folder.file(`claim-${number}`)));
  const liveness = holder ? probe(holder.owner) : "gone";
  if (!holder || liveness === "gone") return { type: "free", lastNumber: number };
  return { type: liveness === "alive" ? "held" : "unsure", claim: { ...holder, number } };
}

/** Gives `owner` the claim if its last holder released it or is proven dead, and nobody else got there first. */
export function takeClaim(folder: Claimable, owner: ProcessIdentity): Claim | undefined {
  const ownership = ownershipOf(folder);
  return ownership.type === "free" ? passClaim(folder, ownership.lastNumber, owner) : undefined;
}

/** Creates the claim after `number`. Its holder, who must write nothing more, calls this to name a successor. */
export function passClaim(folder: Claimable, number: number, owner: ProcessIdentity): Claim | undefined {
  const next = number + 1;
  const holder = { owner, socket: folder instanceof OperationFolder ? socketPath(folder, String(next)) : "" };
  return createOnce(folder.file(`claim-${next}`), JSON.stringify(holder)) ? { ...holder, number: next } : undefined;
}

/** Emptying the file needs no free space, so it works when the owner is leaving because the disk is full. */
export function releaseClaim(folder: Claimable, claim: Claim): void {
  truncateSync(folder.file(`claim-${claim.number}`));
}
