import { join } from "node:path";
import { diagnose, findingLines } from "../audit/doctor.ts";
import { Refusal } from "../base/refusal.ts";
import { findNamed, inheritedExtensions } from "../config/extensions.ts";
import { loadSettings, projectFolder } from "../config/settings.ts";
import { findRepository } from "../git/locate.ts";
import { agentFolderIn } from "../pi/credentials.ts";
import { findPi, installedExtensions } from "../pi/installed.ts";
import { askPi } from "./ask-pi.ts";
import { EXIT_CODES, type Options, print } from "./output.ts";
import { findOwnOperation } from "./own-operation.ts";

export async function doctor(options: Options): Promise<void> {
  const agentFolder = agentFolderIn(process.env);
  const cwd = process.cwd();
  const pi = await findPi();
  const findings = await diagnose({
    agentFolder,
    project: { cwd, repository: findRepository(cwd) },
    pi: pi && { version: pi.version, parseFrontmatter: pi.library?.parseFrontmatter },
    async profileResolver() {
      try {
        const { problems = {} } = await askPi(
          { own: findOwnOperation(), cwd, signal: new AbortController().signal },
          { type: "profiles" },
        );
        return ({ path }) => (problems[path] === undefined ? undefined : new Refusal("invalid_config", problems[path]));
      } catch (error) {
        // There is no Pi to ask, or it does not trust this folder. The doctor then says that it resolved none.
        if (error instanceof Refusal) return undefined;
        throw error;
      }
    },
    async defaultWorker() {
      if (!pi?.library) return undefined;
      const settings = loadSettings(agentFolder, cwd);
      const installed = await installedExtensions(pi.library, agentFolder, cwd);
      const folders = [projectFolder(cwd), agentFolder, join(cwd, ".pi")];
      const named = settings.extensions && findNamed(settings.extensions, installed, folders);
      return { extensions: inheritedExtensions(installed, named, settings, agentFolder) };
    },
  });
  const ok = findings.every(({ level }) => level !== "problem");
  print(
    options,
    () => ({ ok, findings }),
    () => findingLines(findings),
  );
  if (!ok) process.exitCode = EXIT_CODES.fault;
}
