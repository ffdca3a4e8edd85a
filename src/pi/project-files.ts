import { join } from "node:path";
import { foldersAbove } from "../git/paths.ts";

const NAMES = [".pi", ".agents", "AGENTS.md", "AGENTS.override.md", "CLAUDE.md"];

/** What Pi and its extensions read when they start in `folder`, which is given from the top of a checkout. */
export function projectPaths(folder: string): string[] {
  return [...new Set(["", ...foldersAbove(folder), folder])].flatMap((place) => NAMES.map((name) => join(place, name)));
}

/** Sessions and cloned packages lie there too. They are large, and a worker loads its extensions from its caller's. */
export function isProjectSetting(path: string): boolean {
  return !/(^|\/)\.pi\/(sessions|git|npm)\//.test(path);
}

/** Whether Pi would read this file, given from the top of a checkout, only in a project that it trusts. */
export function needsTrust(path: string): boolean {
  return /(^|\/)\.(pi|agents)(\/|$)/i.test(path);
}
