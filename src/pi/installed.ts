import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { findOnPath } from "../process/programs.ts";
import type { LoadedExtension } from "./setup.ts";

type PiLibrary = typeof import("@earendil-works/pi-coding-agent");

const BUILT_IN_EXTENSIONS = ["llama.cpp", "codemode", "tool-search", "mcp"];

/** The Pi on PATH. One installed from npm has its library beside its command; the compiled binary has none. */
export async function findPi(): Promise<{ version: string; library?: PiLibrary } | undefined> {
  const command = findOnPath("pi");
  if (!command) return undefined;
  const run = spawnSync(command, ["--version"], { encoding: "utf8", timeout: 20_000 });
  if (run.status !== 0) return undefined;
  const version = (run.stdout || run.stderr).trim();
  const library = join(dirname(realpathSync(command)), "index.js");
  return { version, library: existsSync(library) ? await import(pathToFileURL(library).href) : undefined };
}

/** What a Pi that was started in `cwd` with no arguments would load, except Pions. Nothing is run or downloaded. */
export async function installedExtensions(pi: PiLibrary, agentDir: string, cwd: string): Promise<LoadedExtension[]> {
  const userSettings = pi.SettingsManager.create(cwd, agentDir, { projectTrusted: false });
  const projectTrusted =
    new pi.ProjectTrustStore(agentDir).get(cwd) ?? userSettings.getDefaultProjectTrust() === "always";
  const settingsManager = pi.SettingsManager.create(cwd, agentDir, { projectTrusted });
  const packages = new pi.DefaultPackageManager({
    cwd,
    agentDir,
    settingsManager,
    builtinExtensions: BUILT_IN_EXTENSIONS,
  });
  const { extensions } = await packages.resolve(async () => "skip");
  return extensions
    .filter(({ enabled, path }) => enabled && basename(path) !== "pions.ts")
    .map(({ path, metadata }) =>
      metadata.origin === "package" ? { path, source: metadata.source, packageFolder: metadata.packageRoot } : { path },
    );
}
