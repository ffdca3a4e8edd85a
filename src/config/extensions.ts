import { realpathSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { DefaultPackageManager, type ResolvedResource, SettingsManager } from "@earendil-works/pi-coding-agent";
import { Refusal } from "../operation/refusal.ts";
import { unlessMissing } from "../store/files.ts";
import { oneLine } from "../text/plain.ts";

const BUILT_IN = ["mcp", "codemode", "tool-search", "llama.cpp"];

interface Place {
  readonly cwd: string;
  readonly isFolderTrusted: boolean;
  readonly repository: string;
  readonly agentFolder: string;
}

/** The files of the named packages, from among those that this Pi has installed and enabled. Downloads nothing. */
export async function resolveExtensions(
  sources: readonly string[],
  { cwd, isFolderTrusted, repository, agentFolder }: Place,
): Promise<string[]> {
  if (sources.length === 0) return [];
  const settingsManager = SettingsManager.create(cwd, agentFolder, { projectTrusted: isFolderTrusted });
  const packages = new DefaultPackageManager({
    cwd,
    agentDir: agentFolder,
    settingsManager,
    builtinExtensions: BUILT_IN,
  });
  const { extensions } = await packages.resolve(async () => "skip");
  const canonical = (path: string | undefined): string | undefined => path && unlessMissing(() => realpathSync(path));

  const paths = sources.map((given) => {
    const source = given.trim();
    const refuse = (problem: string): Refusal =>
      new Refusal("invalid_config", `"${oneLine(source, 200)}" in "extensions" ${problem}`);
    const roots = source.startsWith("builtin:")
      ? []
      : [
          packages.getInstalledPath(source, "project"),
          packages.getInstalledPath(source, "user"),
          resolve(repository, source),
        ];
    const known = new Set(roots.flatMap((root) => canonical(root) ?? []));
    const belongs = ({ path, metadata }: ResolvedResource): boolean =>
      path === source ||
      (metadata.origin === "package" && metadata.source === source) ||
      [path, metadata.origin === "package" ? metadata.packageRoot : dirname(path)].some((own) =>
        known.has(canonical(own) ?? ""),
      );
    const found = extensions.filter(belongs);
    if (found.some(({ path }) => basename(path) === "pions.ts") || /(^npm:|\/)pions(\.git)?(@.*)?$/.test(source)) {
      throw refuse('is Pions itself. Remove it; "maxDepth" is what lets workers delegate.');
    }
    if (found.length === 0)
      throw refuse("is not an extension that this Pi has installed. Run `pi install` for it, or remove it.");
    const enabled = found.filter((resource) => resource.enabled);
    if (enabled.length === 0) throw refuse("is disabled in Pi. Enable it with `pi config`, or remove it.");
    return enabled.map(({ path }) => path);
  });
  return [...new Set(paths.flat())];
}
