import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { maskOf, maskWithin } from "../../base/secrets.ts";
import { knownSecrets } from "../../pi/credentials.ts";
import type { Ledger } from "./ledger.ts";

export const MAX_NOTICE_CHARS = 32_000;

export interface Notice {
  readonly customType: string;
  readonly text: string;
  /** `told` has the ledger keys of what this notice tells. */
  readonly details: { readonly told: readonly string[] };
  /** `wake` starts a turn, `card` waits in the context for the next one, and `aside` never enters the context. */
  readonly manner: "wake" | "card" | "aside";
  onSent?(): void;
}

/** Gives the next notice that is due, leaving out whatever the session has been told. */
export type NoticeSource = (told: ReadonlySet<string>) => Notice | undefined;

/**
 * Puts notices into the session, only while the agent is idle: a queued message could be dropped by Escape,
 * and could not be taken back when a tool returned the same news first.
 */
export class NoticeSender {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #ledger: Ledger;
  readonly #sources: NoticeSource[] = [];
  readonly #reasonsToWait = new Set<() => boolean>();
  readonly #onError: (error: unknown) => void;
  /**
   * False while Pi is about to run a prompt from its command line. A turn that a notice started would collide with
   * it, so the notice is only placed, and the model reads it in that prompt's turn.
   */
  mayWake = true;
  #scheduled: NodeJS.Immediate | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, ledger: Ledger, onError: (error: unknown) => void) {
    this.#onError = onError;
    this.#pi = pi;
    this.#ctx = ctx;
    this.#ledger = ledger;
  }

  add(source: NoticeSource): void {
    this.#sources.push(source);
  }

  /** Call this whenever a source may have something new, or the agent may have become idle. */
  deliverSoon(): void {
    // Inside `agent_settled`, Pi would put off the run while still saying that it is idle.
    this.#scheduled ??= setImmediate(() => {
      this.#scheduled = undefined;
      this.deliver();
    });
  }

  /** Notices wait until the returned function is called. */
  hold(): () => void {
    const isHeld = (): boolean => true;
    this.holdWhile(isHeld);
    return () => {
      this.#reasonsToWait.delete(isHeld);
      this.deliverSoon();
    };
  }

  /** Notices wait for as long as `isBusy` says so. Call `deliverSoon` when it no longer does. */
  holdWhile(isBusy: () => boolean): void {
    this.#reasonsToWait.add(isBusy);
  }

  /** Delivers what is due, up to the first notice that starts a turn. A notice that fails stays due. */
  deliver(): void {
    try {
      for (const source of this.#sources) {
        for (let notice = this.#next(source); notice; notice = this.#next(source))
          if (this.#send(notice) === "woken") return;
      }
    } catch (error) {
      this.#onError(error);
    }
  }

  #next(source: NoticeSource): Notice | undefined {
    const mustWait = [...this.#reasonsToWait].some((isBusy) => isBusy()) || !this.#ctx.isIdle();
    return mustWait ? undefined : source(this.#ledger.read());
  }

  #send(notice: Notice): "woken" | "placed" {
    const { customType, manner } = notice;
    const mask = maskOf(knownSecrets());
    const text = mask(notice.text);
    const details = Object.assign({}, maskWithin(notice.details, mask), { told: notice.details.told });
    notice.onSent?.();
    const triggerTurn = manner === "wake" && this.mayWake;
    if (manner === "aside") this.#pi.appendEntry(customType, { ...details, text });
    else this.#pi.sendMessage({ customType, content: text, display: true, details }, { triggerTurn });
    // Pi reports no failure of `sendMessage`, and sending on would never end.
    if (!triggerTurn && !this.#ledger.read().has(details.told[0] ?? ""))
      throw new Error("A notice could not be added to the session");
    return triggerTurn ? "woken" : "placed";
  }
}
