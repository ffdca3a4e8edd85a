import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { getPackageDir } from "@earendil-works/pi-coding-agent";

/** The command that starts the Pi which this code runs in. */
export function piCommand(): string[] {
  const [, script = ""] = process.argv;
  // Pi's compiled binary has its script inside itself.
  if (script.startsWith("/$bunfs/")) return [process.execPath];
  const cli = join(getPackageDir(), "dist", "bundle", "cli.js");
  const isPisOwn = existsSync(script) && realpathSync(script).startsWith(`${realpathSync(getPackageDir())}/`);
  // A program that embeds Pi as a library must not be started in its place.
  return [process.execPath, isPisOwn || !existsSync(cli) ? script : cli];
}
