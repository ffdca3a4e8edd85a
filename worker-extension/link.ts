import { existsSync } from "node:fs";
import { codeOf, Refusal } from "../src/base/refusal.ts";
import { backoff, reachOwner } from "../src/client/reach.ts";
import type { Channel } from "../src/protocol/channel.ts";
import { type FromWorker, type Hello, ToWorker } from "../src/protocol/messages.ts";
import type { OperationFolder } from "../src/store/layout.ts";
import { readIfRequested } from "../src/store/read.ts";

/** An owner that hangs up on a hello this often in a row cannot read it. */
const MAX_UNWELCOMED = 10;

const NOT_UNDERSTOOD = "The worker's owner does not understand it. Pions has been updated, so restart the caller's Pi.";

/** The worker's line to whoever owns its operation. It outlasts any one owner. */
export class Link {
  readonly #folder: OperationFolder;
  /** Every new owner gets all of these again, and records those that it lacks. */
  readonly #kept: { message: FromWorker; payload?: Uint8Array }[] = [];
  #hello: Hello | undefined;
  #latestProgress: FromWorker | undefined;
  #channel: Channel<FromWorker> | undefined;

  constructor(folder: OperationFolder) {
    this.#folder = folder;
  }

  send(message: FromWorker, payload?: Uint8Array): void {
    if (message.type === "progress") this.#latestProgress = message;
    else this.#kept.push({ message, payload });
    this.#channel?.send(message, payload);
  }

  /** Says who the worker is, now and to every later owner. An owner records nothing of it before a hello that it accepts. */
  introduce(hello: Hello): void {
    this.#hello = hello;
    this.#sendAll();
  }

  #sendAll(): void {
    if (this.#hello) this.#channel?.send(this.#hello);
    if (this.#latestProgress) this.#channel?.send(this.#latestProgress);
    for (const { message, payload } of this.#kept) this.#channel?.send(message, payload);
  }

  /** Keeps connected, and resolves only when no owner can ever come again. */
  async maintain(receive: (message: ToWorker) => void): Promise<void> {
    const pause = backoff();
    let unwelcomed = 0;
    const receiveAndCount = (message: ToWorker): void => {
      unwelcomed = 0;
      receive(message);
    };
    while (unwelcomed < MAX_UNWELCOMED) {
      try {
        await reachOwner<ToWorker, FromWorker>(this.#folder, ToWorker, (channel) => {
          this.#channel = channel;
          this.#sendAll();
          unwelcomed++;
          return receiveAndCount;
        });
        this.#channel = undefined;
        if (!existsSync(this.#folder.path) || readIfRequested(this.#folder)?.operation.end) return;
      } catch (error) {
        // A full or failing disk may recover, and the answer is worth waiting for. A damaged or missing record will not.
        if (error instanceof Refusal || codeOf(error) === "ENOENT") return;
      }
      await pause();
    }
    // Pi clears the screen as it exits, and what is left on it is all that such an owner can be told.
    process.once("exit", () => console.error(NOT_UNDERSTOOD));
  }
}
