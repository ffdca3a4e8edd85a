import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

/** The folder that holds every operation of this user. */
export function storeRoot(): string {
  const { PIONS_STATE_DIR, XDG_STATE_HOME } = process.env;
  if (PIONS_STATE_DIR) return resolve(PIONS_STATE_DIR);
  return join(XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local/state"), "pions");
}
