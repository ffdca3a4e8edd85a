import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Ledger } from "./ledger.ts";

export const MAX_NOTICE_CHARS = 32_000;

export interface Notice {
  readonly customType: string;
  readonly text: string;
  /** `told` has the ledger keys of what this notice tells. */
  readonly details: { readonly told: readonly string[] };
  /** `wake` starts a turn, `card` waits in the context for the next one, and `aside` never enters the context. */
  readonly manner: "wake" | "card" | "aside";
}

/** Gives the next notice that is due, leaving out whatever the session has been told. */
export type NoticeSource = (told: ReadonlySet<string>) => Notice | undefined;

/**
 * Puts notices into the session, only while the agent is idle: a queued message could be dropped by Escape,
 * and could not be taken back when a tool returned the same news first.
 */
export class Courier {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #ledger: Ledger;
  readonly #sources: NoticeSource[] = [];
  #holds = 0;
  #scheduled: NodeJS.Immediate | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, ledger: Ledger) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#ledger = ledger;
  }

  add(source: NoticeSource): void {
    this.#sources.push(source);
  }

  /** Call this whenever a source may have something new, or the agent may have become idle. */
  poke(): void {
    // Inside `agent_settled`, Pi would put off the run while still saying that it is idle.
    this.#scheduled ??= setImmediate(() => {
      this.#scheduled = undefined;
      this.#deliver();
    });
  }

  /** Notices wait until the returned function is called. */
  hold(): () => void {
    this.#holds++;
    return () => {
      this.#holds--;
      this.poke();
    };
  }

  #deliver(): void {
    if (this.#holds > 0 || !this.#ctx.isIdle()) return;
    for (const source of this.#sources) {
      const notice = source(this.#ledger.read());
      if (!notice) continue;
      const { customType, text, details, manner } = notice;
      if (manner === "aside") this.#pi.appendEntry(customType, { ...details, text });
      else
        this.#pi.sendMessage({ customType, content: text, display: true, details }, { triggerTurn: manner === "wake" });
      // After a turn, `agent_settled` pokes.
      if (manner !== "wake") this.poke();
      return;
    }
  }
}
