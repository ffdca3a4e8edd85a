// macOS has no /proc, so there Pions asks `ps`. These tests take that path on Linux.
import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { installCopy } from "./support/package-copy.js";
import { bash, liveSleepers, SLEEPERS, sandbox, startHeld } from "./support/test.js";

/** The one option that Linux spells differently is the one that shows environments. */
const PS = `#!/bin/sh
if [ "$2" = -E ]; then exec /bin/ps -A e -ww -o pid=,command=; fi
exec /bin/ps "$@"
`;
const SYSCTL = "#!/bin/sh\necho a-boot-of-macos\n";

/** A Pions whose every program takes itself to be on macOS. node-pty still has to know better. */
async function asOnMacos() {
  const box = await sandbox({ config: { notify: "off" } });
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
  return { box, command, ps };
}

describe.runIf(process.platform === "linux")("with `ps` in place of /proc", () => {
  test("a delegation completes", async () => {
    const { box } = await asOnMacos();
    const { state, operationId } = await box.pi().call("pions_delegate", { task: "t" });
    expect(state).toBe("completed");
    expect(box.record(operationId, "identified").placement.worker.bootId).toBe("a-boot-of-macos");
  });

  test("a cancel through a detached owner stops the worker and all that it started", async () => {
    const { box, command } = await asOnMacos();
    const pi = box.pi();
    const { id } = await startHeld(box, pi, { before: [bash(SLEEPERS)] });
    await pi.quit();
    expect(liveSleepers(box)).toHaveLength(4);
    await box.run([command, "cancel", id]);
    expect((await box.awaitRecord(id, "ended")).state).toBe("cancelled");
    expect(liveSleepers(box)).toEqual([]);
  });

  test("where `ps` is refused, a delegation says why it cannot run", async () => {
    const { box, ps } = await asOnMacos();
    chmodSync(ps, 0o644);
    const reply = await box.pi().call("pions_delegate", { task: "t" });
    expect(reply).toMatchObject({ error: "unavailable", text: expect.stringMatching(/run \S+ps \(EACCES\).*sandbox/) });
  });

  test("where `ps` is refused, the doctor says so", async () => {
    const { box, command, ps } = await asOnMacos();
    chmodSync(ps, 0o644);
    expect((await box.run([command, "doctor"])).stdout).toMatch(/problem +Host .*run \S+ps \(EACCES\).*sandbox/);
  });
});
