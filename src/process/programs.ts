import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { storeRoot } from "../base/store-root.ts";
import { HELPER_MARK, MARKER } from "./descendants.ts";

/** This file and the bundles that hold it both lie two folders below the package. */
export const PACKAGE_ROOT = join(import.meta.dirname, "..", "..");

/** The entry points of the worker extension, which scripts/build.mjs writes. */
export const WORKER_FIRST = join(PACKAGE_ROOT, "dist", "pions-worker.ts");
export const WORKER_LAST = join(PACKAGE_ROOT, "dist", "worker", "last.cjs");
export const MAX_MARKERS = 100;

export function markerPath(index: number): string {
  return join(PACKAGE_ROOT, "dist", "worker", `marker-${index}.cjs`);
}

type Program = "worker" | "owner" | "herdr-start" | "herdr-hold" | "terminal" | "tmux-window" | "cli";

export function programPath(program: Program): string {
  return join(PACKAGE_ROOT, "dist", "bundles", `${program}.cjs`);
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
  extra: NodeJS.ProcessEnv = {},
  errors: number | "ignore" = "ignore",
): ChildProcess {
  const { PATH, HOME, XDG_CONFIG_HOME } = process.env;
  const child = spawn(nodePath(), [programPath(program), ...args], {
    cwd: "/",
    env: { PATH, HOME, XDG_CONFIG_HOME, PIONS_STATE_DIR: storeRoot(), [MARKER]: HELPER_MARK, ...extra },
    detached: true,
    stdio: ["pipe", "ignore", errors],
  });
  child.unref();
  return child;
}
