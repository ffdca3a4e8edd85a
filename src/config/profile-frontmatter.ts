import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../base/refusal.ts";
import { isMeaningfulKey } from "./profile-keys.ts";
import { invalidConfig, lineAt } from "./source.ts";

/** Pi's own parser, passed in because the `pions` command has to find a Pi first. */
export type ParseFrontmatter = (text: string) => { frontmatter: Record<string, unknown>; body: string };

export interface FrontmatterEntry {
  readonly key: string;
  readonly value: unknown;
  readonly line: number;
}

/** What begins a line of the sample dialogues that Claude Code's descriptions hold. */
const DIALOGUE_LABEL = /^(context|user|assistant|examples?|commentary)$/i;

/** A title above the frontmatter. Without the key after it, the dashes might be a rule in prose. */
const TITLE = /^\s*# .*[\r\n]\s*(?=---\s+(name|description):)/;

const keyOn = (line: string): string | undefined => /^\s*["']?(\w[\w -]*?)["']? *:/.exec(line)?.[1];

/** A line that may be a key ends the description, so that no restriction is ever taken for prose. */
function continuesDescription(line: string): boolean {
  if (line.startsWith("---")) return false;
  const key = keyOn(line);
  if (key !== undefined && DIALOGUE_LABEL.test(key)) return !/^context: *(fresh|fork)\s*$/i.test(line);
  // A key may have lost its colon, or gained an indent.
  if (isMeaningfulKey(key ?? /[\w-]+/.exec(line)?.[0] ?? "")) return false;
  return key === undefined || /\s/.test(line.slice(0, line.indexOf(":")));
}

/** Other tools read a description as it stands, colons and all. Each line keeps its number. */
function quoteDescription(lines: string[]): string[] {
  const start = lines.findIndex((line) => /^description: *[^|>\s]/i.test(line));
  if (start < 0) return lines;
  const end = lines.findIndex((line, index) => index > start && !continuesDescription(line));
  if (end < 0) return lines;
  const own = lines.slice(start, end);
  const words = own.join("\n").slice("description:".length).trim();
  const quoted = `description: ${JSON.stringify(words.replace(/^(["'])(.*)\1$/s, "$2"))}`;
  return lines.toSpliced(start, own.length, quoted).toSpliced(start + 1, 0, ...own.slice(1).map(() => ""));
}

/** To YAML a bare `*` begins an alias. */
const quoteStar = (line: string): string => line.replace(/^([\w-]+: +)(\*(?:,.*)?)\s*$/, '$1"$2"');

/** What comes along, unseen, with text that is copied from a web page or a terminal. */
const withoutPasteMarks = (line: string): string =>
  stripVTControlCharacters(line).replaceAll("\u00a0", " ").replaceAll("\u200b", "");

function parseLeniently(head: string[], rest: string[], parse: ParseFrontmatter): ReturnType<ParseFrontmatter> {
  try {
    return parse([...head, ...rest].join("\n"));
  } catch {
    return parse([...quoteDescription(head).map(quoteStar), ...rest].join("\n"));
  }
}

export function splitFrontmatter(
  path: string,
  source: string,
  parse: ParseFrontmatter,
): { entries: FrontmatterEntry[]; body: string } {
  const trimmed = source.replace(TITLE, "").trimStart();
  const firstLine = lineAt(source, source.length - trimmed.length);
  const lines = trimmed.split(/\r\n?|\n/);
  const end = lines.findIndex((line, index) => index > 0 && line.startsWith("---")) + 1;
  const head = lines.slice(0, end).map(withoutPasteMarks);
  let parsed: ReturnType<ParseFrontmatter>;
  try {
    parsed = parseLeniently(head, lines.slice(end), parse);
  } catch (error) {
    const [, cause = messageOf(error), line = "0"] = /^(.*) at line (\d+)/.exec(messageOf(error)) ?? [];
    throw invalidConfig(path, firstLine + Number(line), `The frontmatter is not valid YAML: ${cause}.`);
  }
  const { frontmatter, body } = parsed;
  // Without this, a file whose `tools` line went unread would run with every tool.
  if (typeof frontmatter !== "object" || Array.isArray(frontmatter) || Object.keys(frontmatter).length === 0) {
    throw invalidConfig(path, 1, 'The file must begin with "key: value" lines between two "---" lines.');
  }
  const keys = head.map((line) => (/^\s/.test(line) ? undefined : keyOn(line)));
  const entries = Object.entries(frontmatter).map(([key, value]) => {
    return { key, value, line: firstLine + Math.max(keys.indexOf(key), 0) };
  });
  return { entries, body };
}
