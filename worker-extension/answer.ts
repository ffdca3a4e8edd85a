import type { AssistantMessage } from "@earendil-works/pi-ai";
import { textOf } from "../src/guards/messages.ts";
import type { Cause } from "../src/operation/events.ts";
import { MAX_MESSAGE_BYTES, MAX_RESULT_BYTES } from "../src/operation/limits.ts";
import { firstBytes } from "../src/text/plain.ts";

/** With a failure, `text` is what the worker had so far, and may be empty. */
export interface Outcome {
  readonly text: string;
  readonly failure?: Cause;
}

/** Works out the answer from this operation's own messages, so that an earlier one of the thread never stands in. */
export class Answer {
  #last: AssistantMessage | undefined;
  /** The parts that the output limit cut, and that the model was asked to continue. */
  #continued = "";
  #latestText = "";
  /** The answer that the worker had when it was sent back to its requirements. */
  #earlier: { text: string; stands: boolean } | undefined;

  take(message: AssistantMessage): void {
    if (message.content.some(({ type }) => type === "toolCall")) this.#continued = "";
    this.#last = message;
    if (textOf(message).trim() && message.stopReason !== "error") this.#latestText = this.#continued + textOf(message);
  }

  /** The next message goes on from the last one. */
  continueLast(): void {
    if (this.#last) this.#continued += textOf(this.#last);
    this.#last = undefined;
  }

  /** Somebody has said something new, so what came before answers nothing. */
  restart(): void {
    this.#last = undefined;
    this.#continued = "";
    this.#earlier = undefined;
  }

  /** Keeps the answer so far, which stands unless `supersede` says that more work was done. */
  setAside(): void {
    const { text } = this.outcome();
    this.restart();
    this.#earlier = { text, stands: true };
  }

  supersede(): void {
    if (this.#earlier) this.#earlier.stands = false;
  }

  /** `halt` is why the worker was stopped short, if it was. */
  outcome(halt?: Cause): Outcome {
    const fresh = this.#judge();
    const earlier = this.#earlier && (this.#earlier.stands || fresh.failure) ? this.#earlier.text : undefined;
    const partial = halt?.reason === "limit" ? (earlier ?? this.#latestText) : "";
    const outcome = halt ? { text: partial, failure: halt } : earlier === undefined ? fresh : { text: earlier };
    if (Buffer.byteLength(outcome.text) <= MAX_RESULT_BYTES) return outcome;
    const message = "The answer is larger than the limit of 64 MiB. Ask for it in a file.";
    return { text: "", failure: { reason: "result_too_large", message } };
  }

  #judge(): Outcome {
    const last = this.#last;
    const fail = (reason: string, message: string, text = this.#continued): Outcome => ({
      text,
      failure: { reason, message },
    });
    if (last?.stopReason === "error")
      return fail("provider_error", firstBytes(last.errorMessage ?? "The provider gave no reason.", MAX_MESSAGE_BYTES));
    const text = this.#continued + (last ? textOf(last) : "");
    if (last?.stopReason === "length" || (text === this.#continued && text !== "")) {
      return fail(
        "truncated",
        "The answer was cut off at the model's output limit. Send a follow-up for the rest.",
        text,
      );
    }
    if (last?.stopReason !== "stop" || text.trim() === "")
      return fail("no_answer", "The model stopped without an answer. Send a follow-up to ask for it.", "");
    return { text };
  }
}
