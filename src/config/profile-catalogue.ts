import { firstBytes, oneLine } from "../base/plain.ts";
import type { Profile } from "./profile.ts";

/** For all profiles together. Every request of the caller's model pays for it. */
export const MAX_CATALOGUE_BYTES = 2000;
const MAX_NAME_CHARS = 60;
/** Fewer bytes of a description tell the model nothing. */
const MIN_DESCRIPTION_BYTES = 16;
const HEADING = " Optional profiles:";
const SEPARATOR = ": ";
const ELLIPSIS = "…";
const WARNING = /\b(never|not (for|use|when)|don't|only (for|when))\b/i;

type Described = Pick<Profile, "name" | "description" | "isUnlisted">;

const bytesOf = (text: string): number => Buffer.byteLength(text);

/** Claude Code's descriptions end in sample dialogues, with their line breaks written as `\n`. */
function withoutExamples(description: string): string {
  const [before = ""] = description.split("<example>");
  const words = oneLine((before.trim() || description).replaceAll("\\n", " "), MAX_CATALOGUE_BYTES);
  return words.replace(/ Examples?:[ -]*$/, "");
}

/** What a profile is for comes first, then what it is not for, which authors tend to put last. */
function shorten(description: string, maxBytes: number): string {
  if (bytesOf(description) <= maxBytes) return description;
  if (maxBytes < MIN_DESCRIPTION_BYTES) return "";
  const [first = "", ...rest] = description.split(/(?<=[.!?]) (?=\p{Lu})/u);
  const warnings = rest.filter((sentence) => WARNING.test(sentence));
  const others = rest.filter((sentence) => !WARNING.test(sentence));
  const roomForFirst = Math.max(maxBytes - bytesOf(["", ...warnings].join(" ")), Math.floor(maxBytes / 2));
  return cut([cut(first, roomForFirst), ...warnings, ...others].join(" "), maxBytes);
}

function cut(text: string, maxBytes: number): string {
  if (bytesOf(text) <= maxBytes) return text;
  return `${firstBytes(text, maxBytes - bytesOf(ELLIPSIS)).trimEnd()}${ELLIPSIS}`;
}

/** The most that any one may take, when those that need less leave the rest to the others. */
function fairShare(needs: readonly number[], total: number): number {
  let left = total;
  for (const [index, need] of needs.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (needs.length - index));
    if (need > share) return share;
    left -= need;
  }
  return total;
}

/** For more profiles than there is room to name. A call with a name that does not exist is answered with them all. */
function firstNames(names: readonly string[]): string {
  const ending = (count: number): string => `\nand ${count} more`;
  let text = HEADING;
  for (const [index, name] of names.entries()) {
    const longer = `${text}\n${name}`;
    if (bytesOf(longer + ending(names.length)) > MAX_CATALOGUE_BYTES) return text + ending(names.length - index);
    text = longer;
  }
  return text;
}

/** The text to append to the delegation tool's description. Empty when there is no profile to choose. */
export function describeProfiles(profiles: readonly Described[]): string {
  const entries = profiles
    .filter(({ isUnlisted }) => !isUnlisted)
    .map(({ name, description = "" }) => ({
      name: oneLine(name, MAX_NAME_CHARS),
      words: withoutExamples(description),
    }));
  if (entries.length === 0) return "";
  const names = entries.map(({ name }) => name);
  const room = MAX_CATALOGUE_BYTES - bytesOf([HEADING, ...names].join("\n"));
  if (room < 0) return firstNames(names);

  const needs = entries.map(({ words }) => (words ? bytesOf(SEPARATOR + words) : 0));
  const share = fairShare(needs, room) - bytesOf(SEPARATOR);
  const lines = entries.map(({ name, words }) => [name, shorten(words, share)].filter(Boolean).join(SEPARATOR));
  return [HEADING, ...lines].join("\n");
}
