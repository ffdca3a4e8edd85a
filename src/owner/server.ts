import { randomUUID } from "node:crypto";
import { digestOf } from "../base/digest.ts";
import type { Input } from "../operation/decide.ts";
import { causeOf } from "../operation/events.ts";
import type { Progress } from "../operation/evidence.ts";
import type { Operation } from "../operation/state.ts";
import { isSameProcess, lifeSignOf } from "../process/identity.ts";
import { until } from "../process/stop.ts";
import { type Channel, serve } from "../protocol/channel.ts";
import {
  type Hello,
  PROTOCOL_VERSION,
  type Settled,
  type ToClient,
  ToOwner,
  type ToWorker,
} from "../protocol/messages.ts";
import { credentialsOf } from "../store/drafts.ts";
import { readExitStatus, readPlacement } from "../store/launch-files.ts";
import type { OperationFolder } from "../store/layout.ts";

const LAUNCHER_TIMEOUT_MS = 10_000;
const LIVENESS_PAUSE_MS = 40;

export interface Listener {
  /** False when the input could not be put on disk. */
  input(input: Input, result?: Uint8Array): Promise<boolean>;
  progress(progress: Progress): void;
  error(error: unknown): void;
}

type Peer = Channel<ToWorker | ToClient>;

/** An operation's socket. Turns what its worker and its clients say, and the worker's silence, into inputs. */
export class OwnerServer {
  readonly #folder: OperationFolder;
  readonly #listener: Listener;
  readonly #close: () => void;
  readonly #observers = new Set<Peer>();
  #worker: Peer | undefined;
  #progress: Progress | undefined;
  #open = true;

  constructor(folder: OperationFolder, socket: string, listener: Listener) {
    this.#folder = folder;
    this.#listener = listener;
    const accept = (peer: Peer) => (message: ToOwner, payload: Buffer) => this.#receive(peer, message, payload);
    this.#close = serve(socket, credentialsOf(folder), ToOwner, accept, listener.error);
  }

  get connected(): boolean {
    return this.#worker !== undefined;
  }

  get progress(): Progress | undefined {
    return this.#progress;
  }

  tellWorker(message: ToWorker): void {
    this.#worker?.send(message);
  }

  /** The worker ignores whatever of this it has had before. */
  instruct({ request: { task, name, requirements, check, schema }, messages }: Operation): void {
    this.tellWorker({ type: "start", task, name, requirements, check, schema });
    for (const message of messages) if (message.stage === "sent") this.tellWorker({ type: "message", message });
  }

  tellObservers(message: ToClient): void {
    for (const observer of this.#observers) observer.send(message);
  }

  /** Watches a worker that is not connected. While it is, the connection does that at no cost. */
  async expectWorker(): Promise<void> {
    const placed = (): boolean => readPlacement(this.#folder) !== undefined;
    let seemsAlive: (() => boolean) | undefined;
    const exited = (): boolean => {
      const placement = readPlacement(this.#folder);
      if (!placement) return readExitStatus(this.#folder) !== undefined;
      seemsAlive ??= lifeSignOf(placement.worker);
      return !seemsAlive();
    };
    const decided = (): boolean => !this.#open || this.connected || exited();
    if (await until(() => decided() || placed(), LAUNCHER_TIMEOUT_MS, LIVENESS_PAUSE_MS)) {
      await until(decided, Number.POSITIVE_INFINITY, LIVENESS_PAUSE_MS);
      if (!this.connected) await this.#listener.input({ type: "lost" });
    } else {
      await this.#listener.input({ type: "unlaunched" });
    }
  }

  close(): void {
    this.#open = false;
    this.#close();
  }

  #receive(peer: Peer, message: ToOwner, payload: Buffer): void {
    if (message.type === "hello")
      return "process" in message ? this.#greet(peer, message) : this.#refuse(message.protocol);
    if (message.type === "watch") return this.#watch(peer);
    if (message.type === "cancel" || message.type === "send" || message.type === "answer") {
      return void this.#request(peer, message);
    }
    if (peer !== this.#worker) return peer.destroy();
    if (message.type === "progress") {
      this.#progress = message.progress;
      this.tellObservers(message);
      return this.#listener.progress(message.progress);
    }
    void this.#listener.input(message.type === "report" ? message : settlement(message, payload), payload);
  }

  async #request(client: Peer, request: Input): Promise<void> {
    const isDone = await this.#listener.input(request);
    if (isDone) client.send({ type: "done" });
  }

  #refuse(protocol: number): void {
    const message = `The worker speaks protocol version ${protocol}, and its owner only up to ${PROTOCOL_VERSION}. Pions has been updated, so restart Pi.`;
    void this.#listener.input({ type: "fail", cause: causeOf("incompatible", message) });
  }

  #greet(peer: Peer, { protocol, process, session, observed, fitting }: Hello): void {
    const placement = readPlacement(this.#folder);
    if (!placement || !isSameProcess(placement.worker, process)) return peer.destroy();
    this.#worker = peer;
    if (protocol > 1) peer.send({ type: "welcome" });
    void peer.closed.then(() => {
      if (this.#worker !== peer) return;
      this.#worker = undefined;
      return this.expectWorker().catch(this.#listener.error);
    });
    void this.#listener.input({ type: "hello", worker: { placement, session, observed }, fitting });
  }

  #watch(peer: Peer): void {
    this.#observers.add(peer);
    void peer.closed.then(() => this.#observers.delete(peer));
    if (this.#progress) peer.send({ type: "progress", progress: this.#progress });
    peer.send({ type: "changed" });
  }
}

function settlement({ failure, verdicts, evidence }: Settled, answer: Buffer): Input {
  if (failure && answer.length === 0) return { type: "fail", cause: failure, evidence };
  const acceptance = { acceptanceId: randomUUID(), ...digestOf(answer), partial: failure, verdicts, evidence };
  return { type: "result", offer: { type: "accepted", ...acceptance } };
}
