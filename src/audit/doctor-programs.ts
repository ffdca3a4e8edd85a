import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { currentEnvironment } from "../base/environment.ts";
import { shellWord } from "../base/figures.ts";
import { messageOf } from "../base/refusal.ts";
import { DEFAULT_SETTINGS, loadSettings } from "../config/settings.ts";
import { chooseHost, hostNamed } from "../hosts/hosts.ts";
import { isBefore, MINIMUM_PI_VERSION, PI_UPDATE_ADVICE } from "../pi/version.ts";
import { ownIdentity } from "../process/identity.ts";
import { COMMAND_PATH, findOnPath, nodePath } from "../process/programs.ts";
import { hasValidSettings } from "./doctor-configuration.ts";
import { type Checks, ok, problem } from "./doctor-findings.ts";
import { tryTerminal } from "./doctor-terminal.ts";

export const PROGRAM_CHECKS: Checks = {
  Node() {
    const version = execFileSync(nodePath(), ["--version"], { encoding: "utf8" }).trim();
    return isBefore(version, "v22.19")
      ? [problem(`${version} is too old`, "Install Node 22.19 or later.")]
      : ok(version);
  },

  Pi({ pi }) {
    if (!pi) return [problem("no working `pi` on PATH", PI_UPDATE_ADVICE)];
    return isBefore(pi.version, MINIMUM_PI_VERSION)
      ? [problem(`${pi.version} is too old: Pions needs ${MINIMUM_PI_VERSION} or later`, PI_UPDATE_ADVICE)]
      : ok(pi.version);
  },

  Command() {
    const path = findOnPath("pions");
    return path ? ok(path) : [{ level: "note", detail: "`pions` is not on PATH", fix: linkingAdvice() }];
  },

  async Host({ agentFolder, project }) {
    // No launcher starts without an identity, and no choice of host would mend that.
    ownIdentity();
    const environment = currentEnvironment();
    const isValid = hasValidSettings(agentFolder, project?.cwd);
    const settings = isValid ? loadSettings(agentFolder, project?.cwd) : DEFAULT_SETTINGS;
    const host = chooseHost(settings.host, environment);
    try {
      const description = await hostNamed(host).describe(environment);
      await tryTerminal(host, environment);
      return ok(`workers started here run in ${description}, where a trial terminal started`);
    } catch (error) {
      return [problem(messageOf(error), 'Start or update it, or choose another "host" in .pions.json.')];
    }
  },
};

function linkingAdvice(): string {
  // With `-f`, because an earlier install may have left a link that leads nowhere.
  const link = `mkdir -p ~/.local/bin && ln -sf ${shellWord(COMMAND_PATH)} ~/.local/bin/pions`;
  const isOnPath = process.env.PATH?.split(":").includes(join(homedir(), ".local", "bin"));
  if (isOnPath) return `Run \`${link}\`.`;
  return `Run \`${link} && export PATH="$HOME/.local/bin:$PATH"\`, and add that export to your shell's profile.`;
}
