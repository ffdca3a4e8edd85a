import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const PAGES = globSync(["*.md", "docs/**/*.md"], { cwd: ROOT }).sort();
const SOURCES = ["src/**/*.ts", "worker-extension/**/*.ts", "scripts/ensure-built.cjs"];

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const proseOf = (page) => read(page).replace(/^```.*?^```/gms, "");
const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, captured]) => captured);

/** As GitHub makes them. */
function anchorsOf(page) {
  return captures(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

function resolves(page, link) {
  const [file, anchor] = link.split("#");
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

/** The code spans in the first column of the page's tables. */
function quotedMessages() {
  const cells = captures(read("docs/troubleshooting.md"), /^\| (`.*?) \|/gm);
  return cells.flatMap((cell) => captures(cell, /`([^`]+)`/g));
}

/** `…` stands for whatever the code puts in, so one line of source must have the other parts in order. */
function patternOf(message) {
  const parts = message.split("…").map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(parts.filter(Boolean).join(".*"));
}

test.each(PAGES)("every relative link and anchor in %s resolves", (page) => {
  const links = captures(proseOf(page), /\]\(([^)\s]+)\)/g).filter((link) => !/^[a-z]+:/.test(link));
  expect(links.filter((link) => !resolves(page, link))).toEqual([]);
});

test("every message that the troubleshooting page quotes is in the source", () => {
  const source = globSync(SOURCES, { cwd: ROOT }).map(read).join("\n");
  const messages = quotedMessages();
  expect(messages.length).toBeGreaterThan(50);
  expect(messages.filter((message) => !patternOf(message).test(source))).toEqual([]);
});
