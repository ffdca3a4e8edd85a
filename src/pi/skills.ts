import { statSync } from "node:fs";
import { dirname } from "node:path";
import { readIfPresent } from "../base/files.ts";

/** The most skill text that goes into one worker's system prompt. */
export const MAX_SKILLS_BYTES = 64 * 1024;

export interface KnownSkill {
  /** With or without the `skill:` that Pi's commands begin with. */
  readonly name: string;
  /** Its Markdown file. */
  readonly path: string;
}

export interface LoadedSkills {
  /** For the worker's system prompt. Empty when no skill was found. */
  readonly text: string;
  /** The names, as given, that no known skill has or whose file is gone. */
  readonly missing: readonly string[];
}

const bareName = (name: string): string => name.replace(/^skill:/, "").toLowerCase();

/** The same wrapping as Pi gives a skill for `/skill:name`. */
function skillBlock({ name, path }: KnownSkill, content: string): string {
  const opening = `<skill name="${bareName(name)}" location="${path}">`;
  return `${opening}\nReferences are relative to ${dirname(path)}.\n\n${content}\n</skill>`;
}

function instructionsIn(path: string): string {
  const source = new TextDecoder().decode(readIfPresent(path));
  return source.replace(/^---\r?\n.*?\n---/s, "").trim();
}

/** Skills go in whole, in the order named. For one that no longer fits, the worker is told to read its file. */
export function loadSkills(names: readonly string[], known: readonly KnownSkill[]): LoadedSkills {
  const blocks: string[] = [];
  const missing: string[] = [];
  const loaded = new Set<KnownSkill>();
  let bytesLeft = MAX_SKILLS_BYTES;
  for (const name of names) {
    const skill = known.find((candidate) => bareName(candidate.name) === bareName(name));
    const stats = skill && statSync(skill.path, { throwIfNoEntry: false });
    if (!skill || !stats?.isFile()) {
      missing.push(name);
      continue;
    }
    if (loaded.has(skill)) continue;
    loaded.add(skill);
    if (stats.size > bytesLeft) {
      blocks.push(skillBlock(skill, `Read ${skill.path} before you begin, and follow it.`));
      continue;
    }
    bytesLeft -= stats.size;
    blocks.push(skillBlock(skill, instructionsIn(skill.path)));
  }
  return { text: blocks.join("\n\n"), missing };
}
