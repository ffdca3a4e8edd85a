import type { AssistantMessage } from "@earendil-works/pi-ai";
import { firstBytes } from "../src/base/plain.ts";
import type { Cause, Reason } from "../src/operation/events.ts";
import { causeOf } from "../src/operation/events.ts";
import { MAX_MESSAGE_BYTES, MAX_RESULT_BYTES } from "../src/operation/limits.ts";
import { isLocalFailure } from "../src/pi/errors.ts";
import { textOf } from "../src/pi/messages.ts";

export const REPORT_TOOL = "report_requirements";

/** With a failure, `text` is what the worker had so far, and may be empty. */
export interface Outcome {
  readonly text: string;
  readonly failure?: Cause;
}

/** Works out the answer from this operation's own messages, so that an earlier one of the thread never stands in. */
export class Answer {
  #last: AssistantMessage | undefined;
  /** What the last message goes on from: parts cut by the output limit, and text that came with a report. */
  #before = "";
  #isCut = false;
  #latestText = "";
  #misfit = "";
  /** The answer that the worker had when it was sent back to its requirements, and what it has done about it since. */
  #earlier: { text: string; since: "nothing" | "work" | "replacement" } | undefined;

  /** The JSON that the worker gave for its schema. */
  #data: string | undefined;

  get hasData(): boolean {
    return this.#data !== undefined;
  }

  /** Whether the last message is one that could be the result. */
  get isWhole(): boolean {
    if (this.hasData) return true;
    return (
      this.#last?.stopReason === "stop" &&
      this.#last.content.some((part) => part.type === "text" && /\S/.test(part.text))
    );
  }

  take(message: AssistantMessage): void {
    // The answer was whole, and only Pi's copy of it could not be written.
    if (isLocalFailure(message) && this.isWhole) return;
    const text = textOf(message);
    const tools = message.content.flatMap((part) => (part.type === "toolCall" ? part.name : []));
    const isWork = tools.some((name) => name !== REPORT_TOOL);
    if (isWork) this.#forgetParts();
    if (isWork && this.#earlier?.since === "nothing") this.#earlier.since = "work";
    this.#last = message;
    if (!text.trim() || message.stopReason === "error") return;
    this.#latestText = this.#before + text;
    // Models often answer and report in one message, and then only say that they are done.
    if (tools.length === 0 || isWork) return;
    this.#before = `${this.#latestText}\n\n`;
    this.#isCut = false;
    this.#last = undefined;
  }

  giveData(json: string): void {
    this.#data = json;
  }

  /** Keeps JSON that does not fit its schema, for an operation that has no text to show. */
  keepMisfit(json: string): void {
    this.#misfit = json;
  }

  /** The last message was cut, and the next goes on from it. */
  continueLast(): void {
    if (this.#last) this.#before += textOf(this.#last);
    this.#last = undefined;
    this.#isCut = true;
  }

  /** Somebody has said something new, so what came before answers nothing. */
  restart(): void {
    this.#forgetParts();
    this.#last = undefined;
    this.#earlier = undefined;
    this.#data = undefined;
  }

  /** Keeps the answer so far, and adds to it whatever the worker says next. Data stands until other data is given. */
  sendBack(): void {
    if (this.hasData) return;
    this.setAside();
    if (this.#earlier) this.#earlier.since = "work";
  }

  /** Keeps the answer so far. What the worker says after more work is added to it, unless it asks to `replace` it. */
  setAside(): void {
    const { text } = this.outcome();
    this.restart();
    this.#earlier = { text, since: "nothing" };
  }

  replace(): void {
    if (this.#earlier) this.#earlier.since = "replacement";
  }

  /** `halt` is why the worker was stopped short, if it was. */
  outcome(halt?: Cause): Outcome {
    const isKept = halt?.reason === "limit" || halt?.reason === "invalid_answer";
    const partial = isKept ? (this.#earlier?.text ?? (this.#latestText || this.#misfit)) : "";
    if (this.#data !== undefined && (!halt || halt.reason === "provider_error")) return { text: this.#data };
    // An outage while the worker went back to its requirements does not cost the answer that it had given.
    if (halt?.reason === "provider_error" && this.#earlier) return { text: this.#earlier.text };
    const outcome = halt ? { text: partial, failure: halt } : this.#withEarlier(this.#judge());
    if (Buffer.byteLength(outcome.text) <= MAX_RESULT_BYTES) return outcome;
    const message = "The answer is larger than the limit of 64 MiB. Ask for it in a file.";
    return { text: "", failure: causeOf("result_too_large", message) };
  }

  #forgetParts(): void {
    this.#before = "";
    this.#isCut = false;
  }

  #withEarlier(fresh: Outcome): Outcome {
    if (!this.#earlier) return fresh;
    const { text, since } = this.#earlier;
    if (fresh.failure || since === "nothing") return { text };
    return since === "work" ? { text: `${text}\n\n${fresh.text}` } : fresh;
  }

  #judge(): Outcome {
    const last = this.#last;
    const fail = (reason: Reason, message: string, text: string): Outcome => ({
      text,
      failure: causeOf(reason, message),
    });
    if (last?.stopReason === "error") {
      const message = firstBytes(last.errorMessage ?? "The provider gave no reason.", MAX_MESSAGE_BYTES);
      if (!isLocalFailure(last)) return fail("provider_error", message, this.#before);
      const cause = message.replace(/ '.*$/s, "");
      return fail(
        "write_failed",
        `The worker could not write its session (${cause}). Make room, then follow up.`,
        this.#before,
      );
    }
    const own = last ? textOf(last) : "";
    const text = this.#before + own;
    if (last?.stopReason === "length" || (this.#isCut && own === "")) {
      return fail("truncated", "The answer was cut off at the model's output limit. Ask for the rest.", text);
    }
    if (last?.stopReason === "stop" && text.trim() !== "") return { text };
    return fail("no_answer", "The model stopped without an answer. Ask again.", "");
  }
}
