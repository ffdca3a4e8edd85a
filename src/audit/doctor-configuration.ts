import { Refusal } from "../base/refusal.ts";
import { ignoredKeysNote, loadProfiles, profileFolders } from "../config/profiles.ts";
import { loadSettings } from "../config/settings.ts";
import { type Checks, ok, orElse, problem } from "./doctor-findings.ts";

export const CONFIGURATION_CHECKS: Checks = {
  Configuration({ agentFolder, project }) {
    loadSettings(agentFolder, project?.cwd);
    return ok(project ? "valid" : "valid; the project is not trusted, so its file was not read");
  },

  async Workers({ defaultWorker, agentFolder, project }) {
    if (!hasValidSettings(agentFolder, project?.cwd)) return [];
    const worker = await defaultWorker();
    if (!worker) return [{ level: "note", detail: "not checked outside Pi", fix: "Run /pions doctor inside Pi." }];
    const { extensions, offeredTools, withheldTools = [] } = worker;
    const offered = offeredTools?.join(", ") ?? "their caller's tools, which /pions doctor lists";
    const withheld = { level: "note" as const, detail: `lack ${withheldTools.join(", ")}, as this Pi does` };
    return [
      ...orElse(
        extensions.flatMap((path) => ok(`load ${path}`)),
        "load no other extension",
      ),
      ...ok(`are offered ${offered || "no tools"}`),
      ...(withheldTools.length > 0 ? [withheld] : []),
    ];
  },

  async Profiles({ agentFolder, project, pi, profileResolver }) {
    if (!pi?.parseFrontmatter)
      return [{ level: "note", detail: "not checked, for want of Pi's parser", fix: "Run /pions doctor inside Pi." }];
    const isValid = hasValidSettings(agentFolder, project?.cwd);
    const bundled = !isValid || loadSettings(agentFolder, project?.cwd).bundledProfiles;
    const profiles = [...loadProfiles(profileFolders(agentFolder, project, { bundled }), pi.parseFrontmatter).values()];
    const hasOwn = profiles.some((profile) => !(profile instanceof Refusal) && profile.origin !== "bundled");
    const findProblem = isValid && hasOwn ? await profileResolver?.() : undefined;
    const off = ({ message }: Refusal) => problem(message, "Correct the file; until then only this profile is off.");
    const findings = profiles.map((profile) => {
      if (profile instanceof Refusal) return off(profile);
      const refusal = findProblem?.(profile);
      if (refusal) return off(refusal);
      if (!findProblem && profile.origin !== "bundled") {
        return {
          level: "note" as const,
          detail: `${profile.name} can be read, and was not resolved`,
          fix: "Run /pions doctor inside Pi, in a trusted project.",
        };
      }
      const ignored = ignoredKeysNote(profile);
      return ignored
        ? { level: "note" as const, detail: ignored, fix: "Remove those keys if nothing else reads them." }
        : { level: "ok" as const, detail: profile.name };
    });
    return orElse(findings, "none");
  },
};

export function hasValidSettings(agentFolder: string, cwd: string | undefined): boolean {
  try {
    loadSettings(agentFolder, cwd);
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
