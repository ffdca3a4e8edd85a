import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { findOnPath } from "../process/programs.ts";
import { diagnose, findingLines, type Patient } from "../report/doctor.ts";
import { findRepository } from "../store/repository.ts";
import { EXIT_CODES, type Options, print } from "./output.ts";

/** The Pi on PATH. One installed from npm has its library beside its command; the compiled binary has none. */
async function findPi(): Promise<Patient["pi"]> {
  const command = findOnPath("pi");
  if (!command) return undefined;
  const run = spawnSync(command, ["--version"], { encoding: "utf8", timeout: 20_000 });
  if (run.status !== 0) return undefined;
  const version = (run.stdout || run.stderr).trim();
  const library = join(dirname(realpathSync(command)), "index.js");
  return {
    version,
    parseFrontmatter: existsSync(library) ? (await import(pathToFileURL(library).href)).parseFrontmatter : undefined,
  };
}

export async function doctor(options: Options): Promise<void> {
  const agentFolder =
    process.env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/|$)/, homedir()) || join(homedir(), ".pi", "agent");
  const cwd = process.cwd();
  const findings = await diagnose({
    agentFolder,
    project: { cwd, repository: findRepository(cwd) },
    pi: await findPi(),
  });
  const ok = findings.every(({ level }) => level !== "problem");
  print(
    options,
    () => ({ ok, findings }),
    () => findingLines(findings),
  );
  if (!ok) process.exitCode = EXIT_CODES.fault;
}
