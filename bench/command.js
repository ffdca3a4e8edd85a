import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PI } from "../e2e/support/sandbox.js";
import { timeBarePi } from "./bare.js";
import { EXTENSIONS, withContenders } from "./contenders.js";
import { compare, race, timed } from "./measure.js";

async function runCommand(box) {
  const { code, stderr } = await box.cli("run", "task");
  if (code !== 0) throw new Error(stderr);
}

/** `pions run`, against a bare Pi TUI's boot, one turn and exit. */
export function command() {
  return withContenders(["pions"], async ({ pions: { box } }) => {
    const bin = join(box.root, "bin");
    mkdirSync(bin);
    symlinkSync(PI, join(bin, "pi"));
    box.env.PATH = `${bin}:${box.env.PATH}`;
    const ms = await race({
      bare: () => timeBarePi({ box, extensions: EXTENSIONS }, "task"),
      command: () => timed(() => runCommand(box)),
    });
    compare("`pions run`", ms.command, "ms", ["A bare Pi TUI's boot, turn and exit", ms.bare], { most: 1.5 });
  });
}
