import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { oneLine } from "../base/plain.ts";
import { asRefusal, Refusal } from "../base/refusal.ts";
import { findCheckout } from "../git/locate.ts";
import { type ParseFrontmatter, type Profile, parseProfile } from "./profile.ts";
import { invalidConfig, readSource } from "./source.ts";

/** By name in lower case. A file that cannot be used keeps its name, so that no other profile silently stands in. */
export type Profiles = ReadonlyMap<string, Profile | Refusal>;

/** Later folders win: the user's, the repository's, then each folder from the checkout down to `cwd`. */
export function profileFolders(agentFolder: string, project?: { repository: string; cwd: string }): string[] {
  const places: string[] = [];
  if (project) {
    const top = findCheckout(project.cwd) ?? project.cwd;
    for (let folder = project.cwd; folder !== top; folder = dirname(folder)) places.unshift(folder);
    places.unshift(project.repository, top);
  }
  return [join(agentFolder, "agents"), ...new Set(places.map((folder) => join(folder, ".pi", "agents")))];
}

/** pi-subagents keeps chains beside its agents, and agents in subfolders. */
const isAgentFile = (path: string): boolean =>
  /(?<!\.chain)\.md$/i.test(path) && !/(^|\/)(\.|node_modules\/)/.test(path);

export function loadProfiles(folders: readonly string[], parseFrontmatter: ParseFrontmatter): Profiles {
  const profiles = new Map<string, Profile | Refusal>();
  for (const folder of folders.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory())) {
    const here = new Map<string, string>();
    for (const file of readdirSync(folder, { recursive: true, encoding: "utf8" }).filter(isAgentFile).sort()) {
      const path = join(folder, file);
      const [name, profile] = loadProfile(path, parseFrontmatter);
      const twin = here.get(name);
      here.set(name, path);
      profiles.set(
        name,
        twin ? invalidConfig(path, undefined, `${twin} has the same name, "${name}". Rename one.`) : profile,
      );
    }
  }
  return profiles;
}

function loadProfile(path: string, parseFrontmatter: ParseFrontmatter): [string, Profile | Refusal] {
  let source = "";
  try {
    source = readSource(path) ?? "";
    const profile = parseProfile(path, source, parseFrontmatter);
    return [profile.name.toLowerCase(), profile];
  } catch (error) {
    const name = /^name: *["']?([\w.-]+)/im.exec(source)?.[1] ?? basename(path, ".md");
    return [name.toLowerCase(), asRefusal(error)];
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

export function ignoredKeysNote({ path, ignored }: Profile): string | undefined {
  return ignored.length > 0 ? oneLine(`${path}: Pions ignores ${ignored.join(", ")}.`, 500) : undefined;
}
