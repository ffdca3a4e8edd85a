import type { Theme } from "@earendil-works/pi-coding-agent";
import { readDiff } from "../../api/changes/recorded.ts";
import { shortId } from "../../base/ids.ts";
import { diffLines } from "../../format/diff.ts";
import type { Stored } from "../../store/read.ts";

const MAX_LINES = 2000;
const COLOURS = {
  header: "accent",
  hunk: "muted",
  added: "toolDiffAdded",
  removed: "toolDiffRemoved",
  context: "toolDiffContext",
} as const;

/** Without a theme the lines have no colour. */
export function paintedDiff(stored: Stored, theme: Theme | undefined): string[] {
  const lines = diffLines(readDiff(stored), (kind, line) => theme?.fg(COLOURS[kind], line) ?? line);
  const rest = lines.length > MAX_LINES ? [`… \`pions diff ${shortId(stored.folder.id)}\` gives all of it.`] : [];
  return [...lines.slice(0, MAX_LINES), ...rest];
}
