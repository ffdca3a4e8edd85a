import { expect, test } from "vitest";
import { Pty } from "../../src/hosts/embedded/pty.ts";

test("a viewer that has stopped reading is sent no more than a few megabytes", async () => {
  const pty = new Pty(["/bin/sh", "-c", "read go; head -c 8000000 /dev/zero"], "/", { PATH: process.env.PATH });
  let sent = 0;
  const write = (output) => {
    sent += output.length;
  };
  await pty.showTo({ write, unsentBytes: () => sent });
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
