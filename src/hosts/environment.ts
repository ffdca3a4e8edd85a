import type { Environment } from "../base/environment.ts";
import { currentEnvironment } from "../base/environment.ts";
import { MARKER } from "../process/descendants.ts";

/** Tells the worker extension where its operation's folder is. The worker's own children do not inherit it. */
export const FOLDER_VARIABLE = "PIONS_WORKER_FOLDER";
const CARRIER = "PIONS_CARRY_";
/** What describes a terminal or a pane, and so must come from the worker's own. */
const OF_THE_TERMINAL =
  /^(HERDR_.*|TERM|TERM_PROGRAM.*|TERM_SESSION_ID|COLORTERM|COLUMNS|LINES|TMUX(_PANE)?|STY|ZELLIJ.*|(KITTY|WEZTERM|ITERM|GHOSTTY)_.*|OSC7577_TOKEN)$/;

/** What a worker gets of its caller's environment. */
export function withoutTerminal(environment: Environment): Environment {
  return Object.fromEntries(Object.entries(environment).filter(([name]) => !OF_THE_TERMINAL.test(name)));
}

/**
 * Wraps the caller's environment for the journey through a launcher's own. There it configures nothing,
 * survives a shell that drops unusual names, and stays apart from what the host adds.
 */
export function pack(environment: Environment): Environment {
  const entries = Object.entries(withoutTerminal(environment));
  return Object.fromEntries(entries.map(([name, value], index) => [`${CARRIER}${index}`, `${name}=${value}`]));
}

/** In a launcher: the caller's environment. */
export function carriedEnvironment(): Environment {
  const carried = Object.entries(currentEnvironment())
    .filter(([name]) => name.startsWith(CARRIER))
    .map(([, pair]) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]);
  return Object.fromEntries(carried);
}

/** The caller's environment, with the values of the worker's own `terminal`. */
export function workerEnvironment(
  caller: Environment,
  terminal: Environment,
  worker: { id: string; folder: string; cwd: string },
): Environment {
  return {
    ...withoutTerminal(caller),
    ...Object.fromEntries(Object.entries(terminal).filter(([name]) => OF_THE_TERMINAL.test(name))),
    PWD: worker.cwd,
    [MARKER]: worker.id,
    [FOLDER_VARIABLE]: worker.folder,
  };
}
