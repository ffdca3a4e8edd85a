import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { readIfPresent } from "../base/files.ts";
import { storeRoot } from "../base/store-root.ts";
import { HELPER_MARK, MARKER } from "./descendants.ts";

/** Where scripts/write-build.mjs keeps a copy of each build, out of the reach of the `git clean` in `pi update`. */
const KEPT_BUILDS = "/.git/pions-builds";

/** This file and the bundles that hold it lie two folders below either the package or its kept builds. */
const BASE = join(import.meta.dirname, "..", "..");
const isKept = BASE.endsWith(KEPT_BUILDS);

export const PACKAGE_ROOT = isKept ? BASE.slice(0, -KEPT_BUILDS.length) : BASE;

/** The `pions` command. Unlike its bundle, it is there after an update that ran no build. */
export const COMMAND_PATH = join(PACKAGE_ROOT, "pions.cjs");

function findBuild(): string {
  if (isKept) return dirname(import.meta.dirname);
  const dist = join(PACKAGE_ROOT, "dist");
  const id = readIfPresent(join(dist, "build-id"))?.toString();
  const kept = id && join(PACKAGE_ROOT, KEPT_BUILDS, id);
  return kept && existsSync(kept) ? kept : dist;
}

/** Settled at load, so that all that this process ever starts is of its own version. */
const BUILD = findBuild();

/** The entry points of the worker extension, which scripts/build.mjs writes. */
export const WORKER_FIRST = join(BUILD, "pions-worker.ts");
export const WORKER_LAST = join(BUILD, "worker", "last.cjs");
export const MAX_MARKERS = 100;

export function markerPath(index: number): string {
  return join(BUILD, "worker", `marker-${index}.cjs`);
}

type Program = "worker" | "owner" | "herdr-start" | "herdr-hold" | "terminal" | "tmux-window" | "cli";

export function programPath(program: Program): string {
  return join(BUILD, "bundles", `${program}.cjs`);
}

/** What a launch needs of the package. */
export const WORKER_FILES = [
  WORKER_FIRST,
  WORKER_LAST,
  ...(["worker", "terminal", "herdr-start", "herdr-hold"] as const).map(programPath),
];

export function findOnPath(name: string): string | undefined {
  const candidates = (process.env.PATH ?? "").split(":").map((folder) => join(folder, name));
  return candidates.find((path) => path.startsWith("/") && existsSync(path));
}

export function nodePath(): string {
  // Pi's compiled binary runs on Bun, and there `process.execPath` is Pi itself.
  const path = "bun" in process.versions ? findOnPath("node") : process.execPath;
  if (!path) throw new Error("Pions needs Node 22.19 or later on PATH to launch workers");
  return path;
}

/** Starts one of Pions' own programs to outlive this process. It inherits none of the caller's secrets. */
export function startDetached(
  program: Program,
  args: readonly string[],
  output: "pipe" | "ignore" = "ignore",
): ChildProcess {
  const { PATH, HOME, XDG_CONFIG_HOME } = process.env;
  const child = spawn(nodePath(), [programPath(program), ...args], {
    cwd: "/",
    env: { PATH, HOME, XDG_CONFIG_HOME, PIONS_STATE_DIR: storeRoot(), [MARKER]: HELPER_MARK },
    detached: true,
    stdio: ["pipe", output, output],
  });
  child.unref();
  return child;
}
