import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { oneLine } from "../base/plain.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";
import { findCheckout } from "../git/locate.ts";
import { PACKAGE_ROOT } from "../process/programs.ts";
import {
  type DisabledProfile,
  type ParseFrontmatter,
  type Profile,
  type ProfileOrigin,
  parseProfile,
} from "./profile.ts";
import { invalidConfig, readSource } from "./source.ts";

/** By name in lower case. A file that cannot be used keeps its name, so that no other profile silently stands in. */
export type Profiles = ReadonlyMap<string, Profile | Refusal>;

export interface ProfileFolder {
  readonly path: string;
  readonly origin: ProfileOrigin;
}

/** Later folders win: Pions' own, the user's, the repository's, then each folder from the checkout down to `cwd`. */
export function profileFolders(
  agentFolder: string,
  project?: { repository: string; cwd: string },
  { bundled = false }: { bundled?: boolean } = {},
): ProfileFolder[] {
  const folders: ProfileFolder[] = [];
  if (bundled) folders.push({ path: join(PACKAGE_ROOT, "agents"), origin: "bundled" });
  folders.push({ path: join(agentFolder, "agents"), origin: "user" });
  if (!project) return folders;

  const top = findCheckout(project.cwd) ?? project.cwd;
  const below: string[] = [];
  for (let folder = project.cwd; folder !== top; folder = dirname(folder)) below.unshift(folder);
  for (const place of new Set([project.repository, top, ...below])) {
    folders.push({ path: join(place, ".pi", "agents"), origin: "project" });
  }
  return folders;
}

/** A bare path counts as a repository's folder, which is the least trusted. */
export function loadProfiles(
  folders: readonly (ProfileFolder | string)[],
  parseFrontmatter: ParseFrontmatter,
): Profiles {
  const profiles = new Map<string, Profile | Refusal>();
  for (const given of folders) {
    const folder: ProfileFolder = typeof given === "string" ? { path: given, origin: "project" } : given;
    const pathsByName = new Map<string, string>();
    for (const path of markdownFiles(folder.path)) {
      const loaded = loadFile(path, folder.origin, parseFrontmatter);
      if (!loaded) continue;
      const name = loaded.name.toLowerCase();
      const twin = pathsByName.get(name);
      if ("isDisabled" in loaded) {
        // It hides an earlier folder's profile, but may lie beside the file that has taken its place.
        if (!twin) profiles.delete(name);
        continue;
      }
      pathsByName.set(name, path);
      if (twin) profiles.set(name, invalidConfig(path, 1, `${twin} has the same name, "${name}". Rename one.`));
      else profiles.set(name, "refusal" in loaded ? loaded.refusal : loaded);
    }
  }
  return profiles;
}

/** pi-subagents keeps chains beside its agents, and agents in subfolders. */
function markdownFiles(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => /(?<!\.chain)\.md$/i.test(file) && !/(^|\/)(\.|node_modules\/)/.test(file))
    .sort()
    .map((file) => join(folder, file));
}

/** Any other file without frontmatter may be an agent that lost it, and is reported. */
function isDocumentation(path: string, source: string): boolean {
  const isNamedSo = /^(readme\b|_)/i.test(basename(path)) || /^[A-Z][A-Z\d_-]+\.md$/.test(basename(path));
  return isNamedSo && !source.trimStart().startsWith("---");
}

function loadFile(
  path: string,
  origin: ProfileOrigin,
  parseFrontmatter: ParseFrontmatter,
): Profile | DisabledProfile | { name: string; refusal: Refusal } | undefined {
  let source = "";
  try {
    source = readSource(path) ?? "";
    return isDocumentation(path, source) ? undefined : parseProfile(path, source, parseFrontmatter, origin);
  } catch (error) {
    const name = /^name: *["']?([\w.-]+)/im.exec(source)?.[1] ?? basename(path, ".md");
    return { name, refusal: asRefusal(error) };
  }
}

export function usableProfiles(profiles: Profiles): Profile[] {
  return [...profiles.values()].flatMap((profile) => (profile instanceof Refusal ? [] : [profile]));
}

export function pickProfile(profiles: Profiles, name: string): Profile {
  const profile = profiles.get(name.trim().toLowerCase());
  if (profile instanceof Refusal) throw profile;
  if (profile) return profile;
  const names = usableProfiles(profiles).map((usable) => usable.name);
  const next = names.length > 0 ? `Use one of: ${names.join(", ")}.` : "There are none, so leave it out.";
  throw new Refusal("invalid_input", `There is no profile "${oneLine(name, 80)}". ${next}`);
}

/** What a person should know of a profile that works: the keys without effect, and what its worker does not get. */
export function ignoredKeysNote({ path, ignored, notes }: Profile): string | undefined {
  const ignoring = ignored.length > 0 ? [oneLine(`${path}: Pions ignores ${ignored.join(", ")}.`, 500)] : [];
  return [...notes, ...ignoring].join(" ") || undefined;
}

/** Runs one step of resolving a profile, and has its refusal name the file and the line that led to it. */
export function blaming<Value>(
  profile: Profile | undefined,
  field: Parameters<Profile["lineOf"]>[0],
  step: () => Value,
): Value {
  try {
    return step();
  } catch (error) {
    if (!(error instanceof Refusal) || profile?.[field] === undefined) throw error;
    throw invalidConfig(profile.path, profile.lineOf(field), error.message);
  }
}
