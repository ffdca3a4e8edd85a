import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { getPackageDir, parseArgs } from "@earendil-works/pi-coding-agent";

/** Pi's compiled binary has its script inside itself. */
const isCompiled = (): boolean => process.argv[1]?.startsWith("/$bunfs/") === true;

/** False in a program that embeds Pi as a library. */
export function isPiItself(): boolean {
  const [, script = ""] = process.argv;
  return isCompiled() || (existsSync(script) && realpathSync(script).startsWith(`${realpathSync(getPackageDir())}/`));
}

/** The command that starts the Pi which this code runs in. An embedding program is never started in its place. */
export function piCommand(): string[] {
  if (isCompiled()) return [process.execPath];
  const [, script = ""] = process.argv;
  return [process.execPath, isPiItself() ? script : join(getPackageDir(), "dist", "bundle", "cli.js")];
}

export type PiArguments = ReturnType<typeof parseArgs>;

/** What this Pi was started with. An embedding program's arguments are not Pi's. */
export function ownArguments(): PiArguments {
  return parseArgs(isPiItself() ? process.argv.slice(2) : []);
}
