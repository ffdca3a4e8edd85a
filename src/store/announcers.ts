import { rmSync } from "node:fs";
import { createOnce, readIfPresent } from "../base/files.ts";
import { parseAs } from "../base/json.ts";
import { ProcessIdentity } from "../operation/evidence.ts";
import { isSameProcess, ownIdentity, probe } from "../process/identity.ts";
import type { OperationFolder } from "./layout.ts";

/**
 * Two Pis may have one session open, and neither sees what the other adds to it. The first to come to a piece of news
 * announces it. One that has died since may not have, and then the session's own entries decide.
 */
export function claimAnnouncement(folder: OperationFolder, news: string): boolean {
  const path = folder.file(`announcer-${news}`);
  const holder = parseAs(ProcessIdentity, readIfPresent(path));
  if (holder && isSameProcess(holder, ownIdentity())) return true;
  if (holder && probe(holder) === "alive") return false;
  if (holder) rmSync(path, { force: true });
  return createOnce(path, JSON.stringify(ownIdentity()));
}
