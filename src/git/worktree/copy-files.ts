import { constants, type Stats } from "node:fs";
import { copyFile, mkdir, readdir, readlink, symlink } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { mapPooled } from "../pool.ts";
import { runProgram } from "../program.ts";

export interface Copy {
  readonly from: string;
  readonly to: string;
}

interface Batch {
  readonly sources: readonly string[];
  readonly destination: string;
}

const FLAGS = process.platform === "darwin" ? ["-RPpc"] : ["-RP", "--preserve=mode,timestamps", "--reflink=auto"];
const COPIES_AT_ONCE = Math.min(availableParallelism() + 1, 8);
/** Enough that one large package leaves no core idle, and few enough that starting `cp` costs little. */
const BATCHES_PER_FOLDER = COPIES_AT_ONCE * 2;
const MIN_BATCH_SIZE = 8;
const MAX_BATCH_SIZE = 200;

/** Copies, or clones where the file system can, with several `cp` at once. Links are copied as links. */
export async function copyFolders(folders: readonly Copy[], signal?: AbortSignal): Promise<void> {
  const batches = await mapPooled(folders, splitFolder);
  const copy = ({ sources, destination }: Batch) => runProgram("cp", [...FLAGS, ...sources, destination], { signal });
  await mapPooled(batches.flat(), copy, COPIES_AT_ONCE);
}

export async function copyFileOrLink({ from, to }: Copy, stats: Stats): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  if (stats.isSymbolicLink()) await symlink(await readlink(from), to);
  else await copyFile(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
}

async function splitFolder({ from, to }: Copy): Promise<Batch[]> {
  await mkdir(to, { recursive: true });
  const entries = await readdir(from, { withFileTypes: true });
  // pnpm keeps nearly everything in this one folder.
  const store = entries.find((entry) => entry.name === ".pnpm" && entry.isDirectory());
  const batches = store ? await splitFolder({ from: join(from, store.name), to: join(to, store.name) }) : [];
  const sources = entries.filter((entry) => entry !== store).map((entry) => join(from, entry.name));
  const count = batchCount(sources.length);
  for (let batch = 0; batch < count; batch++) {
    batches.push({ sources: sources.filter((_, index) => index % count === batch), destination: to });
  }
  return batches;
}

function batchCount(entries: number): number {
  const fewest = Math.ceil(entries / MAX_BATCH_SIZE);
  const most = Math.ceil(entries / MIN_BATCH_SIZE);
  return Math.max(fewest, Math.min(BATCHES_PER_FOLDER, most));
}
