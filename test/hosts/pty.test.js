import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Pty } from "../../src/hosts/embedded/pty.ts";
import { Screen, screenText } from "../../src/hosts/embedded/screen.ts";

test("a viewer that has stopped reading is sent no more than a few megabytes", async () => {
  const pty = new Pty(["/bin/sh", "-c", "read go; head -c 8000000 /dev/zero"], "/", { PATH: process.env.PATH });
  let sent = 0;
  const write = (output) => {
    sent += output.length;
  };
  pty.showTo({ write, unsentBytes: () => sent });
  pty.type("\n");
  expect([await pty.exited, Math.round(sent / 2 ** 20)]).toEqual([0, 4]);
});

test("the keys and the size for a program that has exited reach no later one", async () => {
  const gone = new Pty(["/bin/sh", "-c", "exit 3"], "/", {});
  expect(await gone.exited).toBe(3);
  const script = 'read line; test "$line $(stty size)" = "mine 40 120"';
  const later = new Pty(["/bin/sh", "-c", script], "/", { PATH: process.env.PATH });
  gone.resize(20, 10);
  gone.type("stray\n");
  later.type("mine\n");
  expect(await later.exited).toBe(0);
});

test("a viewer that joins while a program prints misses no line, and gets none twice", async () => {
  const counting = "for n in $(seq 150); do echo $n; sleep 0.002; done; read done";
  const pty = new Pty(["/bin/sh", "-c", counting], "/", { PATH: process.env.PATH });
  pty.resize(100, 30);
  const views = Array.from({ length: 20 }, () => "");
  for (const index of views.keys()) {
    const write = (output) => {
      views[index] += output;
    };
    pty.showTo({ write, unsentBytes: () => 0 });
    await sleep(10);
  }
  const expected = Array.from({ length: 150 }, (_, index) => index + 1).join("\n");
  for (const index of views.keys())
    await expect.poll(async () => (await screenText(views[index])).trim()).toBe(expected);
  pty.type("\n");
  await pty.exited;
});

test("what is written after a snapshot was asked for is not in it", async () => {
  const screen = new Screen();
  screen.resize(100, 30);
  screen.write("before");
  const snapshot = screen.snapshot();
  screen.write(" after");
  expect((await screenText(await snapshot)).trim()).toBe("before");
});
