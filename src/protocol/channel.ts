import { randomBytes } from "node:crypto";
import { connect, createServer, type Socket } from "node:net";
import type * as v from "valibot";
import { parseAs } from "../base/json.ts";
import { MAX_RESULT_BYTES } from "../operation/limits.ts";
import { FrameReader, SEAL_OVERHEAD_BYTES, Seal, withLength } from "./frames.ts";

const CHALLENGE_BYTES = 32;
const MAX_FRAME_BYTES = MAX_RESULT_BYTES + 2 ** 20;
const HANDSHAKE_TIMEOUT_MS = 10_000;
const EMPTY = Buffer.alloc(0);

export interface Credentials {
  readonly operationId: string;
  readonly capability: Uint8Array;
}

/** A connection whose other end has proved that it holds the capability. Any bad frame closes it. */
export interface Channel<Outgoing> {
  send(message: Outgoing, payload?: Uint8Array): void;
  /** How much of what was sent the other end has yet to take. */
  unsentBytes(): number;
  /** Closes once what was sent has left. */
  end(): void;
  destroy(): void;
  readonly closed: Promise<void>;
}

/** Called once the other end is authenticated. Gives the function that takes its messages. */
export type Accept<Incoming, Outgoing> = (channel: Channel<Outgoing>) => (message: Incoming, payload: Buffer) => void;

/** Each end sends a challenge, then an empty sealed frame as its proof. Resolves on close: whether both proved. */
function converse<Incoming, Outgoing>(
  socket: Socket,
  side: "client" | "server",
  { operationId, capability }: Credentials,
  schema: v.GenericSchema<unknown, Incoming>,
  accept: Accept<Incoming, Outgoing>,
): Promise<boolean> {
  const challenge = randomBytes(CHALLENGE_BYTES);
  const reader = new FrameReader();
  const deadline = setTimeout(() => socket.destroy(), HANDSHAKE_TIMEOUT_MS);
  const closed = new Promise<void>((resolve) => socket.once("close", () => resolve()));
  let seals: { sending: Seal; receiving: Seal } | undefined;
  let receive: ReturnType<Accept<Incoming, Outgoing>> | undefined;

  const write = (json: string, payload: Uint8Array): void => {
    if (seals && socket.writable) socket.write(withLength(seals.sending.close(json, payload)));
  };
  const channel: Channel<Outgoing> = {
    send: (message, payload = EMPTY) => write(JSON.stringify(message), payload),
    unsentBytes: () => socket.writableLength,
    end: () => socket.destroySoon(),
    destroy: () => socket.destroy(),
    closed,
  };

  const take = (frame: Buffer): boolean => {
    if (!seals) {
      const challenges = side === "client" ? [challenge, frame] : [frame, challenge];
      const sealFrom = (sender: string): Seal => new Seal(capability, [sender, operationId, ...challenges]);
      seals = { sending: sealFrom(side), receiving: sealFrom(side === "client" ? "server" : "client") };
      write("", EMPTY);
      return frame.length === CHALLENGE_BYTES;
    }
    const opened = seals.receiving.open(frame);
    if (!opened) return false;
    if (!receive) {
      clearTimeout(deadline);
      receive = accept(channel);
      return true;
    }
    const message = parseAs(schema, opened.json);
    if (message !== undefined) receive(message, opened.payload);
    return message !== undefined;
  };

  socket.on("data", (chunk: Buffer) => {
    reader.push(chunk);
    while (!socket.destroyed) {
      const frame = reader.next(receive ? MAX_FRAME_BYTES : Math.max(CHALLENGE_BYTES, SEAL_OVERHEAD_BYTES));
      if (frame === "incomplete") return;
      if (frame === "oversized" || !take(frame)) socket.destroy();
    }
  });
  // A broken connection is a closed one, and `close` follows.
  socket.on("error", () => socket.destroy());
  socket.write(withLength(challenge));
  return closed.then(() => {
    clearTimeout(deadline);
    return receive !== undefined;
  });
}

/** Connects, and resolves when the connection is over: true if the other end was ever authenticated. */
export async function dial<Incoming, Outgoing>(
  path: string,
  credentials: Credentials,
  schema: v.GenericSchema<unknown, Incoming>,
  accept: Accept<Incoming, Outgoing>,
  signal?: AbortSignal,
): Promise<boolean> {
  const socket = connect(path);
  const abort = (): void => void socket.destroy();
  signal?.addEventListener("abort", abort);
  const reached = await converse(socket, "client", credentials, schema, accept);
  signal?.removeEventListener("abort", abort);
  return reached;
}

/** Listens until the returned function is called, which also closes every connection. */
export function serve<Incoming, Outgoing>(
  path: string,
  credentials: Credentials,
  schema: v.GenericSchema<unknown, Incoming>,
  accept: Accept<Incoming, Outgoing>,
  onError: (error: Error) => void,
): () => void {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    void converse(socket, "server", credentials, schema, accept).then(() => sockets.delete(socket));
  });
  server.on("error", onError).listen(path);
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}
