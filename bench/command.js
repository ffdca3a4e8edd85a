// Times `pions run` against a bare Pi TUI's boot, one turn and exit. Run it with `node bench/command.js`.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PI, Sandbox } from "../e2e/support/sandbox.js";
import { timeBarePi } from "./bare.js";
import { figure, race, target, timed } from "./measure.js";

const box = await Sandbox.create();
const bin = join(box.root, "bin");
mkdirSync(bin);
symlinkSync(PI, join(bin, "pi"));
box.env.PATH = `${bin}:${box.env.PATH}`;

async function runCommand() {
  const { code, stderr } = await box.cli("run", "task");
  if (code !== 0) throw new Error(stderr);
}

try {
  const { bare, command } = await race({ bare: () => timeBarePi({ box }, "task"), command: () => timed(runCommand) });
  figure("A bare Pi's boot, turn and exit", bare, "ms");
  figure("pions run", command, "ms");
  target("pions run, against a bare Pi", command / bare, "x", { most: 1.5 });
} finally {
  await box.dispose();
}
