import { basename } from "node:path";
import { messageOf } from "../base/refusal.ts";
import { combineFields, type ProfileFields, type Reading } from "./profile-fields.ts";
import { type FrontmatterEntry, type ParseFrontmatter, splitFrontmatter } from "./profile-frontmatter.ts";
import { isOffSwitch, readKey } from "./profile-keys.ts";
import { foldKey } from "./profile-values.ts";
import { invalidConfig } from "./source.ts";

export type { ParseFrontmatter };

/** Who wrote the file: Pions, the person, or a repository. */
export type ProfileOrigin = "bundled" | "user" | "project";

export interface Profile extends ProfileFields {
  readonly name: string;
  readonly path: string;
  readonly origin: ProfileOrigin;
  readonly systemPrompt: string;
  /** The keys that Pions cannot honour. None of them would have restricted the worker. */
  readonly ignored: readonly string[];
  /** Where the worker gets less than the file asks for. Each names the file and the line. */
  readonly notes: readonly string[];
  /** The line of the key that set `field`, under whichever name. 1 when none did. */
  lineOf(field: keyof ProfileFields): number;
}

/** A file whose author has turned it off. */
export interface DisabledProfile {
  readonly name: string;
  readonly isDisabled: true;
}

interface ReadEntry extends FrontmatterEntry {
  readonly fields: ProfileFields;
  readonly isIgnored?: boolean;
  readonly note?: string;
}

export function parseProfile(
  path: string,
  source: string,
  parseFrontmatter: ParseFrontmatter,
  origin: ProfileOrigin = "project",
): Profile | DisabledProfile {
  const { entries, body } = splitFrontmatter(path, source, parseFrontmatter);
  const nameEntry = entries.find(({ key }) => foldKey(key) === "name");
  const name = (nameEntry && readEntry(path, nameEntry).fields.name) || basename(path).replace(/\.md$/i, "");
  if (entries.some(({ key, value }) => isOffSwitch(key, value))) return { name, isDisabled: true };

  refuseRepeatedKeys(path, entries);
  const read = entries.map((entry) => readEntry(path, entry));
  const fields = read.map((entry) => entry.fields).reduce(combineFields, {});
  const lineOf = (field: keyof ProfileFields): number =>
    read.find((entry) => entry.fields[field] !== undefined)?.line ?? 1;
  if (fields.ephemeral && fields.context === "fork") {
    const problem = 'A worker with "context: fork" needs a session to hold the copy, so it cannot be ephemeral.';
    throw invalidConfig(path, lineOf("ephemeral"), problem);
  }
  const ignored = read.filter(({ isIgnored }) => isIgnored).map(({ key }) => key);
  const notes = read.flatMap(({ line, note }) => (note ? invalidConfig(path, line, note).message : []));
  return { ...fields, name, path, origin, systemPrompt: body, ignored, notes, lineOf };
}

function readEntry(path: string, entry: FrontmatterEntry): ReadEntry {
  let reading: Reading;
  try {
    reading = readKey(entry.key, entry.value);
  } catch (error) {
    throw invalidConfig(path, entry.line, messageOf(error));
  }
  const { isIgnored, note, ...fields } = reading;
  return { ...entry, fields, isIgnored, note };
}

function refuseRepeatedKeys(path: string, entries: readonly FrontmatterEntry[]): void {
  const seen = new Set<string>();
  for (const { key, line } of entries) {
    if (seen.has(foldKey(key))) throw invalidConfig(path, line, `The key "${key}" appears twice.`);
    seen.add(foldKey(key));
  }
}
