// The small project of the demo, the walkthrough and the picture, and what their scripted workers do in it.
import { call } from "./model.js";

export const CHECK = "node --test";

const write = (path, content) => call("write", { path, content });

/** The project's one module, with these steps between lowering the case and joining the words. */
const slugModule = (...steps) =>
  `export function slug(title) {\n  return title.toLowerCase()${steps.join("")}.replace(/ +/g, "-");\n}\n`;
const NO_PUNCTUATION = '.replace(/[!?,.]/g, "")';
const NO_ACCENTS = '.normalize("NFD").replace(/\\p{M}/gu, "")';

const testOf = (name, argument, expected) =>
  [
    'import assert from "node:assert";',
    `import { ${name} } from "./${name}.mjs";`,
    `assert.equal(${name}(${argument}), "${expected}");\n`,
  ].join("\n");

export const PUNCTUATION = {
  task: "Make slug() drop punctuation. Add a test.",
  steps: [
    write("slug.mjs", slugModule(NO_PUNCTUATION)),
    write("punctuation.test.mjs", testOf("slug", '"Hello, world!"', "hello-world")),
    "slug() now drops punctuation.",
  ],
};

export const ACCENTS = {
  task: "Make slug() strip accents. Add a test.",
  steps: [
    write("slug.mjs", slugModule(NO_ACCENTS)),
    write("accents.test.mjs", testOf("slug", '"Crème brûlée"', "creme-brulee")),
    "slug() now strips accents.",
  ],
};

/** Its first answer comes with a failing test, so the check sends it back. */
export const SHORTEN = {
  task: "Add shorten(text, length) in shorten.mjs. Add a test.",
  steps: [
    write("shorten.mjs", "export const shorten = (text, length) => text.slice(0, length + 1);\n"),
    write("shorten.test.mjs", testOf("shorten", '"abcdef", 3', "abc")),
    "Added shorten().",
    write("shorten.mjs", "export const shorten = (text, length) => text.slice(0, length);\n"),
    "It kept one character too many. Fixed.",
  ],
};

export const REVIEW = {
  task: "Review this change.",
  steps: [call("read", { path: "slug.mjs" }), "Ready. The new test covers the change."],
};

export const RESOLUTION = {
  task: "Resolve the conflict. Keep both changes.",
  steps: [write("slug.mjs", slugModule(NO_ACCENTS, NO_PUNCTUATION)), "slug() now does both."],
};

export function commitProject(box) {
  box.write("slug.mjs", slugModule());
  box.write("slug.test.mjs", testOf("slug", '"Hello world"', "hello-world"));
  box.git("add", "--all");
  box.git("commit", "--message", "Add slug()");
}
