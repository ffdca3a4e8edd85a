import { plain } from "../base/plain.ts";

/** A patch for reading: without the ids and the encoded binaries that only `git apply` needs. */
export function readableDiff(patch: Buffer): string {
  return patch
    .toString()
    .replace(/^index [0-9a-f]+\.\.[0-9a-f]+.*\n/gm, "")
    .split(/^(?=diff --git )/m)
    .map((file) => file.replace(/^GIT binary patch\n.*/ms, "(a binary file)\n"))
    .join("");
}

export type DiffLineKind = "header" | "hunk" | "added" | "removed" | "context";

/** Lines that are safe for a terminal, each painted as what it is. */
export function diffLines(patch: Buffer, paint: (kind: DiffLineKind, line: string) => string): string[] {
  let isInHunk = false;
  const kindOf = (line: string): DiffLineKind => {
    if (line.startsWith("diff --git ")) isInHunk = false;
    if (line.startsWith("@@")) isInHunk = true;
    if (!isInHunk) return "header";
    if (line.startsWith("@@")) return "hunk";
    if (line.startsWith("+")) return "added";
    return line.startsWith("-") ? "removed" : "context";
  };
  const text = plain(readableDiff(patch)).trimEnd();
  return text === "" ? ["No file changed."] : text.split("\n").map((line) => paint(kindOf(line), line));
}
