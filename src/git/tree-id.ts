import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { commonFolder } from "./repository.ts";
import type { Place } from "./run.ts";
import { writeTree } from "./snapshot.ts";

/** The id that the working files have as a tree. No copy of them is left in the repository. */
export async function treeIdOf(place: Place): Promise<string> {
  const real = join(await commonFolder(place), "objects");
  const objects = await mkdtemp(join(tmpdir(), "pions-objects-"));
  try {
    await mkdir(join(objects, "info"));
    await writeFile(join(objects, "info", "alternates"), `${real}\n`);
    return (await writeTree({ ...place, objects }, {})).tree;
  } finally {
    await rm(objects, { recursive: true, force: true });
  }
}
