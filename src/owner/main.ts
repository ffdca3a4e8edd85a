// The detached owner. It reads its charges from standard input, and exits when the last of them has ended.
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import * as v from "valibot";
import { Claim, releaseClaim } from "../store/claims.ts";
import { parseAs } from "../store/files.ts";
import { Folder } from "../store/layout.ts";
import { Crew } from "./crew.ts";
import { Surroundings } from "./launch.ts";
import { Owner } from "./owner.ts";

/** What a Pi from before an update hands over is not enough to launch with, and counts as lost. */
const surroundings = v.fallback(v.optional(Surroundings), undefined);
const Charge = v.object({ folder: v.string(), claim: Claim, surroundings });
export type Charge = v.InferOutput<typeof Charge>;
const Briefing = v.object({ maxWorkers: v.number(), charges: v.array(Charge) });

async function carry(crew: Crew, { folder: path, claim, surroundings }: Charge): Promise<unknown> {
  const folder = Folder.at(path);
  let owner: Owner;
  try {
    owner = new Owner(folder, claim, surroundings);
  } catch (error) {
    releaseClaim(folder, claim);
    throw error;
  }
  crew.add(owner);
  if (existsSync(folder.file("log.jsonl"))) owner.resume();
  else void owner.discard();
  return owner.released;
}

async function main(): Promise<void> {
  // A starter that died halfway wrote nothing, or only a part.
  const briefing = parseAs(Briefing, await text(process.stdin));
  if (!briefing) return;
  const crew = new Crew(briefing.maxWorkers);
  const carried = briefing.charges.map((charge) => carry(crew, charge));
  crew.admit();
  await Promise.allSettled(carried);
  process.exit(0);
}

void main();
