import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");

/** docs/development.md says what each is for. */
const LAYERS = [
  ["base"],
  ["operation"],
  ["process", "protocol", "git"],
  ["store"],
  ["hosts", "pi"],
  ["config", "client"],
  ["owner"],
  ["api"],
  ["audit", "format", "guards"],
  ["extension", "cli"],
  ["programs", "worker-extension"],
];

const folderOf = (path) => path.replace(/^src\//, "").split("/")[0];
const layerOf = (path) => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));

const files = globSync(["src/**/*.ts", "worker-extension/**/*.ts"], { cwd: ROOT }).map((path) => {
  const text = readFileSync(join(ROOT, path), "utf8");
  const found = [...text.matchAll(/(import type [^;]*?)?(?:from |import\()"(\.[^"]+\.ts)"/g)];
  const imports = found.map(([, typeOnly, name]) => ({ path: join(dirname(path), name), isType: Boolean(typeOnly) }));
  return { path, text, imports };
});

test("every file is in a layer", () => {
  expect(files.length).toBeGreaterThan(100);
  expect(files.map(({ path }) => path).filter((path) => layerOf(path) < 0)).toEqual([]);
});

test("a folder imports only from the layers above its own", () => {
  const wrong = files.flatMap(({ path, imports }) =>
    imports
      .filter((target) => folderOf(target.path) !== folderOf(path) && layerOf(target.path) >= layerOf(path))
      .map((target) => `${path} -> ${target.path}`),
  );
  expect(wrong).toEqual([]);
});

test("no files need each other to load", () => {
  const cleared = new Set();
  const findCycle = (path, trail) => {
    if (trail.includes(path)) return [[...trail, path].join(" -> ")];
    if (cleared.has(path)) return [];
    cleared.add(path);
    const loaded = files.find((file) => file.path === path).imports.filter(({ isType }) => !isType);
    return loaded.flatMap((target) => findCycle(target.path, [...trail, path]));
  };
  expect(files.flatMap(({ path }) => findCycle(path, []))).toEqual([]);
});

test("the two pure cores import nothing from Node or Pi", () => {
  const pure = files.filter(({ path }) => /^(src\/operation|worker-extension\/core)\//.test(path));
  expect(pure.filter(({ text }) => /from "(node:|@earendil)/.test(text)).map(({ path }) => path)).toEqual([]);
});

test("only the hosts, their launchers and the frozen format name a host", () => {
  const others = files.filter(({ path }) => !/^src\/(hosts|programs)\/|log-version-1/.test(path));
  const naming = others.filter(({ text }) => /"(herdr|tmux|embedded)"|hosts\/(herdr|tmux|embedded)\//.test(text));
  expect(naming.map(({ path }) => path).filter((path) => !path.startsWith("src/process/"))).toEqual([]);
});
