import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import * as v from "valibot";
import { expect, onTestFinished, test } from "vitest";
import { dial, serve } from "../../src/protocol/channel.ts";
import { FrameReader, withLength } from "../../src/protocol/frames.ts";
import { SEED, temporaryFolder } from "../support/operations.js";

const credentials = { operationId: "one", capability: randomBytes(32) };

function listen() {
  const path = join(temporaryFolder(), "s");
  const received = [];
  onTestFinished(serve(path, credentials, v.string(), () => (message) => received.push(message), expect.unreachable));
  return { path, received };
}

/** Says each message and hangs up. Gives whether the other end proved itself. */
function say(path, messages, given = credentials) {
  return dial(path, given, v.string(), (channel) => {
    for (const message of messages) channel.send(message);
    channel.end();
    return expect.unreachable;
  });
}

/** Stands between a client and `target`, and passes on what `tamper` makes of the client's frames, counted from 0. */
async function relay(target, tamper) {
  const path = `${target}-relay`;
  const closed = Promise.withResolvers();
  const server = createServer((client) => {
    const upstream = connect(target).on("error", closed.resolve).on("close", closed.resolve);
    const reader = new FrameReader();
    let count = 0;
    upstream.pipe(client.on("error", () => client.destroy()));
    client
      .on("end", () => upstream.end())
      .on("data", (chunk) => {
        reader.push(chunk);
        for (let frame = reader.next(1e6); Buffer.isBuffer(frame); frame = reader.next(1e6))
          upstream.write(tamper(withLength(frame), count++));
      });
  });
  await once(server.listen(path), "listening");
  onTestFinished(() => void server.close());
  return { path, closed: closed.promise };
}

test.each([
  ["a wrong capability", { ...credentials, capability: randomBytes(32) }],
  ["the capability of another operation", { ...credentials, operationId: "two" }],
])("invariant 9: with %s, neither end accepts the other", async (_case, wrong) => {
  const { path, received } = listen();
  expect([await say(path, ["forged"], wrong), await say(path, ["real"])]).toEqual([false, true]);
  await expect.poll(() => received).toEqual(["real"]);
});

test.each([
  ["replayed", (frame) => Buffer.concat([frame, frame]), ["first"]],
  ["altered", (frame) => frame.fill(frame.at(-1) ^ 1, frame.length - 1), []],
  ["dropped", () => Buffer.alloc(0), []],
  ["half-sent", (frame) => frame.subarray(0, -3), []],
  ["oversized", (frame) => frame.fill(0x7f, 0, 4), []],
])(
  "invariant 9: a frame that is %s ends the connection, and nothing after it counts",
  async (_case, change, expected) => {
    const { path, received } = listen();
    const between = await relay(path, (frame, count) => (count === 2 ? change(frame) : frame));
    await say(between.path, ["first", "second"]);
    await between.closed;
    expect(received).toEqual(expected);
  },
);

test("invariant 9: a whole recorded conversation cannot be played again, and shows nothing of its messages", async () => {
  const { path, received } = listen();
  const recording = [];
  const between = await relay(path, (frame) => recording.push(frame) && frame);
  await say(between.path, ["secret"]);
  await between.closed;
  await once(connect(path).end(Buffer.concat(recording)).resume(), "close");
  expect([received, Buffer.concat(recording).includes("secret")]).toEqual([["secret"], false]);
});

test("frames come out whole however the stream is cut", () => {
  const property = fc.property(fc.array(fc.uint8Array()), fc.array(fc.nat(20), { minLength: 1 }), (frames, sizes) => {
    const stream = Buffer.concat(frames.map(withLength));
    const reader = new FrameReader();
    const read = [];
    for (let offset = 0, turn = 0; offset < stream.length; turn++) {
      const size = 1 + sizes[turn % sizes.length];
      reader.push(stream.subarray(offset, offset + size));
      offset += size;
      for (let frame = reader.next(1000); frame !== "incomplete"; frame = reader.next(1000))
        read.push(new Uint8Array(frame));
    }
    expect(read).toEqual(frames);
  });
  fc.assert(property, { seed: SEED });
});
