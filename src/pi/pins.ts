// A worker is a new Pi, which reads its settings and its extensions' code afresh. A model that can write files could
// have it run what no gate has seen, so those files are pinned to what the caller loaded (invariant 14).

import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parse as parseWithComments } from "jsonc-parser";
import { sha256 } from "../base/digest.ts";
import { changedAtMs } from "../base/file-state.ts";
import { readIfPresent } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import type { Pins } from "../store/launch-files.ts";

/** The rest of the settings changes whenever a person picks a model or a theme. */
const CODE_SETTINGS = ["shellPath", "shellCommandPrefix", "npmCommand", "externalEditor", "httpProxy"];

function textOf(path: string): string {
  return new TextDecoder().decode(readIfPresent(path));
}

/** Pi runs a key or a header that begins with `!` as a command. */
function commandsIn(value: unknown): string[] {
  if (typeof value === "string") return value.startsWith("!") ? [value] : [];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(commandsIn) : [];
}

function codeIn(path: string): unknown[] {
  const name = basename(path);
  if (name === "models.json" || name === "auth.json") return commandsIn(parseWithComments(textOf(path)));
  const entries = Object.entries(parseJson(textOf(path)) ?? {});
  return name === "settings.json" ? entries.filter(([key]) => CODE_SETTINGS.includes(key)).sort() : entries;
}

const digestOf = (path: string): string => sha256(JSON.stringify(codeIn(path)));
const projectSettings = (cwd: string): string => join(cwd, ".pi", "settings.json");

/** Pins the configuration files as they are now. The code is added by `withCode`, when a worker first needs it. */
export function pinFiles(loadedAtMs: number, agentFolder: string, project: string | undefined): Pins {
  const paths = ["settings.json", "mcp.json", "models.json", "auth.json"].map((name) => join(agentFolder, name));
  if (project !== undefined) paths.push(projectSettings(project), join(project, ".pi", "mcp.json"));
  const digests = Object.fromEntries(paths.map((path) => [path, digestOf(path)]));
  return { loadedAtMs, agentFolder, project, digests, code: [] };
}

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?(?:\/[^"'\n]*)?)["']/g;
const importsOf = new Map<string, readonly string[]>();

function filesImportedBy(path: string): readonly string[] {
  const targets = [...textOf(path).matchAll(RELATIVE_IMPORT)].map(([, name = ""]) => resolve(dirname(path), name));
  return [...new Set(targets)]
    .flatMap((target) => [
      target,
      target.replace(/\.([cm]?)js$/, ".$1ts"),
      ...[".ts", ".js", "/index.ts", "/index.js"].map((ending) => target + ending),
    ])
    .filter((candidate) => statOf(candidate)?.isFile());
}

function statOf(path: string): ReturnType<typeof statSync> {
  const isFolder = statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? statSync(path, { throwIfNoEntry: false }) : undefined;
}

/** Adds these extensions' entry files, and whatever they import by a relative path. */
export function withCode(pins: Pins, extensions: readonly string[]): Pins {
  const code = new Set(extensions.filter((path) => path.startsWith("/")));
  for (const path of code) {
    const key = `${pins.loadedAtMs} ${path}`;
    const imported = importsOf.get(key) ?? filesImportedBy(path);
    importsOf.set(key, imported);
    for (const file of imported) code.add(file);
  }
  return { ...pins, code: [...code] };
}

/** A trusted worker in another folder reads that folder's settings, which the caller never loaded. */
function changedSettingsElsewhere(pins: Pins, cwd: string): string | undefined {
  const path = projectSettings(cwd);
  if (path in pins.digests || codeIn(path).length === 0) return undefined;
  if (pins.project !== undefined && digestOf(path) === pins.digests[projectSettings(pins.project)]) return undefined;
  const grounds = [path, join(pins.agentFolder, "trust.json"), join(pins.agentFolder, "settings.json")];
  return grounds.find((file) => (changedAtMs(file) ?? 0) > pins.loadedAtMs);
}

/** Says which file is no longer what the caller loaded, if one is. */
export function findChange(pins: Pins, worker: { cwd: string; trusted: boolean }): string | undefined {
  const changed =
    Object.keys(pins.digests).find((path) => digestOf(path) !== pins.digests[path]) ??
    pins.code.find((path) => (changedAtMs(path) ?? Number.POSITIVE_INFINITY) > pins.loadedAtMs) ??
    (worker.trusted ? changedSettingsElsewhere(pins, worker.cwd) : undefined);
  if (changed === undefined) return undefined;
  return `${changed} has changed since Pi loaded it, and a worker would run what it now says. A person must look at the change and then run /reload.`;
}
