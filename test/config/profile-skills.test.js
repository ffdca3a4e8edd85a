import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSkills, MAX_SKILLS_BYTES } from "../../src/pi/skills.ts";
import { temporaryFolder } from "../support/operations.js";

function skill(name, body) {
  const path = join(temporaryFolder(), "SKILL.md");
  writeFileSync(path, `---\ndescription: Hidden\n---\n${body}\n`);
  return { name: `skill:${name}`, path };
}

test("only the named skills are loaded, once each and without their frontmatter", () => {
  const { text } = loadSkills(["style", "Style"], [skill("style", "Short words."), skill("other", "Long words.")]);
  expect(text).toMatch(/^<skill name="style" .*\n.*\n\nShort words\.\n<\/skill>$/);
});

test("a skill that is unknown or whose file is gone is named", () => {
  const known = [{ name: "gone", path: join(temporaryFolder(), "SKILL.md") }];
  expect(loadSkills(["gone", "unknown"], known)).toEqual({ text: "", missing: ["gone", "unknown"] });
});

test("the worker is told to read a skill that no longer fits", () => {
  const body = "x".repeat(MAX_SKILLS_BYTES * 0.6);
  const second = skill("second", body);
  const { text } = loadSkills(["first", "second"], [skill("first", body), second]);
  expect(text).toContain(`Read ${second.path}`);
  expect(text.length).toBeLessThan(MAX_SKILLS_BYTES);
});
