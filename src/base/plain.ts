/** Control characters, line and paragraph separators, and the marks that reorder text. */
const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text that a terminal can only print: line feeds stay, tabs become spaces, anything active is shown escaped. */
export function plain(text: string): string {
  return text.replaceAll("\r\n", "\n").replaceAll("\t", "  ").replace(ACTIVE, escapeCharacter);
}

/** JSON that a terminal can only print. `JSON.stringify` alone leaves C1 controls as they are. */
export function plainJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, undefined, indent).replace(ACTIVE, escapeCharacter);
}

/** At most `maxChars` UTF-16 units, ending in an ellipsis when cut, never inside a surrogate pair. */
export function clip(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

export function oneLine(text: string, maxChars: number): string {
  return clip(plain(clip(text.trimStart(), 4 * maxChars).replace(/\s+/g, " ")).trim(), maxChars);
}

/** The last character boundary of UTF-8 `bytes` at or before `offset`. */
export function boundaryBefore(bytes: Uint8Array, offset: number): number {
  let end = Math.min(offset, bytes.length);
  while (end > 0 && ((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
  return end;
}

export function firstBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text.slice(0, maxBytes + 1));
  return bytes.toString("utf8", 0, boundaryBefore(bytes, maxBytes));
}

/** Sets outside text apart by marking each of its lines, so that it cannot pass for the text around it. */
export function quote(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(ACTIVE, escapeCharacter).replace(/^/gm, "> ");
}

/** The first line that is not blank. */
export function firstLine(text: string, maxChars: number): string {
  return oneLine(/\S.*/.exec(text.slice(0, 10 * maxChars))?.[0] ?? "", maxChars);
}
