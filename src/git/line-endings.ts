import type { Stats } from "node:fs";
import { join } from "node:path";
import { chunksOf, findFiles } from "./disk.ts";
import { filterPooled } from "./pool.ts";
import { indexEntries, setEntries } from "./private-index.ts";
import { type CoreSettings, coreSettings } from "./repository.ts";
import { gitFields, gitLines, joinFields, type Place } from "./run.ts";
import { pathsOf } from "./trees.ts";

const ATTRIBUTES = ["text", "eol", "filter"];

/** Stores the exact bytes of files whose line endings git would lose. Gives how many entries that changed. */
export async function restoreCrlf(indexed: Place, suspects: readonly string[]): Promise<number> {
  const atRisk = await pathsThatLoseCrlf(indexed, suspects);
  const files = await findFiles(indexed.cwd, atRisk);
  const affected = await filterPooled([...files], ([path, stats]) => hasCarriageReturn(join(indexed.cwd, path), stats));
  if (affected.length === 0) return 0;
  const entries = await indexEntries(indexed, new Set(affected.map(([path]) => path)));
  const ids = await hashFiles(indexed, ["-w", "--no-filters"], pathsOf(entries));
  const changes = entries.flatMap(({ path, mode, id }, index) => {
    const exact = ids[index] ?? id;
    return exact === id ? [] : [{ path, after: { mode, id: exact } }];
  });
  await setEntries(indexed, changes);
  return changes.length;
}

async function hasCarriageReturn(path: string, stats: Stats): Promise<boolean> {
  if (!stats.isFile()) return false;
  for await (const chunk of chunksOf(path, stats)) {
    if (chunk.includes("\r")) return true;
  }
  return false;
}

/** The paths whose CRLF git would drop on the way in and not put back on the way out. */
export async function pathsThatLoseCrlf(place: Place, paths: readonly string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const [settings, fields] = await Promise.all([
    coreSettings(place),
    gitFields(place, ["check-attr", "-z", "--stdin", ...ATTRIBUTES], { input: joinFields(paths) }),
  ]);
  const values = fields.filter((_, index) => index % 3 === 2);
  return paths.filter((_, index) => {
    const start = index * ATTRIBUTES.length;
    return losesCrlf(values.slice(start, start + ATTRIBUTES.length), settings);
  });
}

function losesCrlf([text, eol, filter]: readonly string[], settings: CoreSettings): boolean {
  if (text === "unset" || (filter !== "unspecified" && filter !== "unset")) return false;
  if (eol === "lf" || eol === "crlf") return eol === "lf";
  if (settings.autocrlf !== "false") return settings.autocrlf === "input";
  return text !== "unspecified" && settings.eol !== "crlf";
}

/** Reads every file that the index names. */
export function filesWithCarriageReturns(place: Place): Promise<string[]> {
  const args = ["grep", "-l", "-z", "--text", "--no-color", "--fixed-strings", "-e", "\r"];
  return gitFields(place, args, { answers: [1] });
}

export async function hashFiles(place: Place, flags: readonly string[], paths: readonly string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  // `hash-object` has no `-z`, but takes C quoting.
  const quoted = paths.map((path) => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`);
  return gitLines(place, ["hash-object", ...flags, "--stdin-paths"], { input: quoted.join("") });
}
