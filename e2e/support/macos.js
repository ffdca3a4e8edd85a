import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { installCopy } from "./package-copy.js";

/** The one option that Linux spells differently is the one that shows environments. */
const PS = `#!/bin/sh
if [ "$2" = -E ]; then exec /bin/ps -A e -ww -o pid=,command=; fi
exec /bin/ps "$@"
`;
const SYSCTL = "#!/bin/sh\necho a-boot-of-macos\n";

/** Installs a Pions whose every program takes itself to be on macOS. node-pty still has to know better. */
export function installAsOnMacos(box) {
  const { folder, command, editBundle } = installCopy(box);
  const ps = box.write(join(box.root, "ps"), PS);
  const sysctl = box.write(join(box.root, "sysctl"), SYSCTL);
  for (const program of [ps, sysctl]) chmodSync(program, 0o755);
  for (const name of readdirSync(join(folder, "dist/bundles")))
    editBundle(name, (code) =>
      code
        .replace(/process\.platform ([!=]== "linux")/g, '"darwin" $1')
        .replaceAll('"/bin/ps"', JSON.stringify(ps))
        .replaceAll('"/usr/sbin/sysctl"', JSON.stringify(sysctl)),
    );
  return { folder, command, editBundle, ps };
}
