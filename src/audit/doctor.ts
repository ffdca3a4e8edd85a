import { execFileSync } from "node:child_process";
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { failuresSince } from "../base/diagnostics.ts";
import { currentEnvironment } from "../base/environment.ts";
import { shellWord } from "../base/figures.ts";
import { listFolder } from "../base/files.ts";
import { shortId } from "../base/ids.ts";
import { oneLine } from "../base/plain.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { storeRoot } from "../base/store-root.ts";
import type { ParseFrontmatter } from "../config/profile.ts";
import { ignoredKeysNote, loadProfiles, profileFolders } from "../config/profiles.ts";
import { DEFAULT_SETTINGS, loadSettings } from "../config/settings.ts";
import { chooseHost, hostNamed } from "../hosts/hosts.ts";
import type { ResolvedConfig } from "../operation/configuration.ts";
import { MARKER } from "../process/descendants.ts";
import { isSuspended } from "../process/identity.ts";
import { findOnPath, nodePath, programPath } from "../process/programs.ts";
import { processTable } from "../process/table.ts";
import { ownershipOf } from "../store/claims.ts";
import type { OperationFolder } from "../store/layout.ts";
import { allStores, listIds } from "../store/read.ts";
import { listFolders } from "../store/summaries.ts";
import { troubleOf } from "../store/trouble.ts";

export interface Finding {
  readonly check: string;
  readonly level: "ok" | "note" | "problem";
  readonly detail: string;
  readonly fix?: string;
}

export interface Installation {
  readonly agentFolder: string;
  /** Left out where the project is not trusted. */
  readonly project: { readonly repository: string; readonly cwd: string } | undefined;
  readonly pi: { readonly version: string; readonly parseFrontmatter?: ParseFrontmatter } | undefined;
  /** What a worker without a profile would get. Only a running Pi knows its tools. */
  defaultWorker(): Promise<(Pick<ResolvedConfig, "extensions"> & Partial<ResolvedConfig>) | undefined>;
}

type Check = (installation: Installation) => Omit<Finding, "check">[] | Promise<Omit<Finding, "check">[]>;

const DIAGNOSTICS_AGE_MS = 24 * 3_600_000;
const DIAGNOSTICS_LINES = 5;

const ok = (detail: string) => [{ level: "ok" as const, detail }];
const problem = (detail: string, fix: string) => ({ level: "problem" as const, detail, fix });
const orElse = <Found>(found: Found[], detail: string) => (found.length > 0 ? found : ok(detail));
const isBefore = (version: string, least: string): boolean => version.localeCompare(least, "en", { numeric: true }) < 0;

const CHECKS: Record<string, Check> = {
  Node() {
    const version = execFileSync(nodePath(), ["--version"], { encoding: "utf8" }).trim();
    return isBefore(version, "v22.19")
      ? [problem(`${version} is too old`, "Install Node 22.19 or later.")]
      : ok(version);
  },

  Pi({ pi }) {
    const fix = "Run `npm install -g @earendil-works/pi-coding-agent@1.11.0`, or a later version.";
    if (!pi) return [problem("no working `pi` on PATH", fix)];
    return isBefore(pi.version, "1.11") ? [problem(`${pi.version} is too old`, fix)] : ok(pi.version);
  },

  Command() {
    const path = findOnPath("pions");
    const fix = `Run \`ln -s ${shellWord(programPath("cli"))} ~/.local/bin/pions\`.`;
    return path ? ok(path) : [{ level: "note", detail: "`pions` is not on PATH", fix }];
  },

  async Host({ agentFolder, project }) {
    const environment = currentEnvironment();
    const isValid = hasValidSettings(agentFolder, project?.cwd);
    const settings = isValid ? loadSettings(agentFolder, project?.cwd) : DEFAULT_SETTINGS;
    try {
      return ok(
        `workers started here run in ${await hostNamed(chooseHost(settings.host, environment)).describe(environment)}`,
      );
    } catch (error) {
      return [problem(messageOf(error), 'Start or update it, or choose another "host" in .pions.json.')];
    }
  },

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

  Profiles({ agentFolder, project, pi }) {
    if (!pi?.parseFrontmatter)
      return [{ level: "note", detail: "not checked, for want of Pi's parser", fix: "Run /pions doctor inside Pi." }];
    const profiles = [...loadProfiles(profileFolders(agentFolder, project), pi.parseFrontmatter).values()];
    const findings = profiles.map((profile) => {
      if (profile instanceof Refusal)
        return problem(profile.message, "Correct the file; until then only this profile is off.");
      const ignored = ignoredKeysNote(profile);
      return ignored
        ? { level: "note" as const, detail: ignored, fix: "Remove those keys if nothing else reads them." }
        : { level: "ok" as const, detail: profile.name };
    });
    return orElse(findings, "none");
  },

  Store() {
    const state = storeRoot();
    // Everything else lies below these, and is out of other users' reach if they are.
    const tops = listFolder(state).map((name) => join(state, name));
    const open = tops.filter(
      (path) => (lstatSync(path).mode & 0o077) !== 0 || lstatSync(path).uid !== process.getuid?.(),
    );
    return orElse(
      open.map((path) =>
        problem(`${path} is open to other users`, `Run \`chmod go-rwx ${shellWord(path)}\` as its owner.`),
      ),
      state,
    );
  },

  Operations() {
    const folders = allStores(storeRoot()).flatMap((store) => listIds(store.unfinished).map((id) => store.folder(id)));
    const damaged = listFolders(folders).unreadable;
    const findings = folders
      .filter(({ id }) => !damaged.some(({ operationId }) => operationId === id))
      .flatMap(ownerProblem);
    const unreadable = damaged.map(({ operationId, problem: detail }) =>
      problem(detail, `Restore it, or run \`pions remove ${shortId(operationId)}\`.`),
    );
    return orElse([...findings, ...unreadable], "every unfinished one has a live owner");
  },

  Diagnostics() {
    const recent = failuresSince(Date.now() - DIAGNOSTICS_AGE_MS).slice(-DIAGNOSTICS_LINES);
    return orElse(
      recent.map((detail) => ({ level: "note" as const, detail })),
      "nothing logged in the last day",
    );
  },

  Processes() {
    const markOf = processTable.variable(MARKER);
    const stores = allStores(storeRoot());
    const findings = processTable.entries().flatMap(({ pid, name }) => {
      const id = markOf(pid) ?? "";
      const folders = /^[0-9a-f-]{36}$/.test(id) ? stores.map((store) => store.folder(id)) : [];
      const [summary] = listFolders(folders).summaries;
      if (summary?.endedAt === undefined) return [];
      const detail = `${pid} (${oneLine(name, 40)}) is left from ${summary.state} operation ${shortId(id)}`;
      return {
        level: summary.state === "completed" ? ("note" as const) : ("problem" as const),
        detail,
        fix: `Run \`kill ${pid}\` unless you want it.`,
      };
    });
    return orElse(findings, "none left over");
  },
};

function hasValidSettings(agentFolder: string, cwd: string | undefined): boolean {
  try {
    loadSettings(agentFolder, cwd);
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

function ownerProblem(folder: OperationFolder): ReturnType<typeof problem>[] {
  const ownership = ownershipOf(folder);
  const id = shortId(folder.id);
  const trouble = troubleOf(folder);
  if (trouble) return [problem(trouble, `Make room on the disk of ${folder.store.root}, or make it writable again.`)];
  if (ownership.type === "free")
    return existsSync(folder.path)
      ? [problem(`${id} has no owner`, "Run `pions list --all`, which finds it one.")]
      : [];
  const { owner } = ownership.claim;
  if (ownership.type === "unsure")
    return [
      problem(
        `${id} is owned from another pid namespace`,
        `If that container is gone for good, release it with \`: > ${shellWord(folder.file(`claim-${ownership.claim.number}`))}\`.`,
      ),
    ];
  return isSuspended(owner) ? [problem(`the owner of ${id} is suspended`, `Run \`kill -CONT ${owner.pid}\`.`)] : [];
}

/** Changes nothing. */
export async function diagnose(installation: Installation): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [check, run] of Object.entries(CHECKS)) {
    try {
      findings.push(...(await run(installation)).map((found) => ({ check, ...found })));
    } catch (error) {
      findings.push({ check, ...problem(messageOf(error), "Correct that, then run the doctor again.") });
    }
  }
  return findings;
}

export function findingLines(findings: readonly Finding[]): string[] {
  return findings.flatMap(({ check, level, detail, fix }) => [
    `${level.padEnd(8)}${check.padEnd(15)}${oneLine(detail, 600)}`,
    ...(fix ? [`${"".padEnd(23)}${oneLine(fix, 600)}`] : []),
  ]);
}
