import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./sandbox.js";

/** Installs a copy of the built package in a sandbox, for a test that has to change or damage it. */
export function installCopy(box) {
  const folder = join(box.root, "pions");
  for (const name of ["package.json", "pions.ts", "pions.cjs", "scripts", "skills", "agents", "dist"])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  box.settings({ packages: [folder] });
  return {
    folder,
    command: join(folder, "pions.cjs"),
    editBundle(name, edit) {
      const path = join(folder, "dist/bundles", name);
      writeFileSync(path, edit(readFileSync(path, "utf8")));
    },
  };
}
