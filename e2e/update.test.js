// `pi update` resets the checkout, deletes dist/ and node_modules/, and only then installs again.
import { appendFileSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeBuild } from "../scripts/write-build.mjs";
import { HERDRS, Herdr } from "./support/herdr.js";
import { beforeInstalling } from "./support/installing.js";
import { longTest, sandbox, startHeld } from "./support/test.js";

/** As npm, but it stays at its start for as long as there is a file named `hold` in the home folder. */
const HELD_NPM = 'while [ -e ~/hold ]; do : >~/held; sleep 0.05; done; exec "$@"';

/** Leaves an update at its worst moment, and gives the function that lets it finish. */
async function beginUpdate({ box, copy, url, runPi }) {
  appendFileSync(join(copy, "src/programs/owner.ts"), '\nprocess.title = "a newer owner";\n');
  box.git("-C", copy, "commit", "-am", "newer");
  box.git("-C", copy, "update-server-info");
  const hold = box.write(join(box.home, "hold"), "");
  const updated = runPi("update", url);
  await expect.poll(() => existsSync(join(box.home, "held"))).toBe(true);
  return () => {
    rmSync(hold);
    return updated;
  };
}

describe.each([{ name: "embedded" }, ...HERDRS])("$name", (host) => {
  const hostTest = host.command ? longTest : test;
  hostTest(
    "running, queued and dying workers all end as they should during an update",
    { timeout: 180_000 },
    async () => {
      const installing = await beforeInstalling("pions", {
        settings: { npmCommand: ["/bin/sh", "-c", HELD_NPM, "--", "npm"] },
        config: { maxWorkers: 2, notify: "off" },
      });
      const { box } = installing;
      const checkout = await installing.installFromGit();
      const herdr = host.command && (await Herdr.start(box, host));
      const pi = box.pi({ env: herdr?.paneEnv });
      const running = await startHeld(box, pi);
      const dying = await startHeld(box, pi);
      const queued = await pi.background("queued");

      const finishUpdate = await beginUpdate(installing);
      expect(readdirSync(checkout).filter((name) => ["dist", "node_modules"].includes(name))).toEqual([]);
      await pi.quit();
      running.held.open();
      expect((await box.awaitRecord(running.id, "ended")).state).toBe("completed");
      expect((await box.awaitRecord(queued, "ended")).state).toBe("completed");
      process.kill(dying.placement.worker.pid, "SIGKILL");
      // Its last screen takes the terminal emulator, or in Herdr the program that holds the pane.
      expect((await box.awaitRecord(dying.id, "ended")).cause.message).toContain(dying.task);

      await finishUpdate();
      const reply = await box.pi({ env: herdr?.paneEnv }).call("pions_delegate", { task: "afterwards" });
      expect(reply.text).toBe("answer: afterwards");
    },
  );
});

test("a clone keeps only its ten latest builds", async () => {
  const box = await sandbox();
  for (let version = 1; version <= 12; version++) writeBuild(box.repo, [{ path: "version", content: `${version}` }]);
  expect(readdirSync(join(box.repo, ".git/pions-builds"))).toHaveLength(10);
  expect(box.read(`.git/pions-builds/${box.read("dist/build-id")}/version`)).toBe("12");
});
