import { EventEmitter } from "node:events";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { recoverLandings } from "../api/changes/checkout-claim.ts";
import { Work } from "../api/work.ts";
import { plain } from "../base/plain.ts";
import { asRefusal } from "../base/refusal.ts";
import type { Usage } from "../operation/evidence.ts";
import type { PiCaller } from "./caller.ts";
import { Ledger } from "./notices/ledger.ts";
import { NoticeSender } from "./notices/sender.ts";

/** What Pions holds for one Pi session, from `session_start` to `session_shutdown`. */
export class CallerSession {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly caller: PiCaller;
  readonly work: Work;
  readonly ledger: Ledger;
  readonly notices: NoticeSender;
  /** The operations that a call of this session is waiting for. Their dialogs come to the person at once. */
  readonly foreground = new Set<string>();
  /** After `change`, views are out of date. `spent` has what an operation cost, with its own children. */
  readonly events = new EventEmitter<{ change: []; spent: [Usage] }>();

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, caller: PiCaller) {
    this.pi = pi;
    this.ctx = ctx;
    this.caller = caller;
    this.work = new Work(caller);
    this.ledger = new Ledger(ctx.sessionManager);
    this.notices = new NoticeSender(pi, ctx, this.ledger, (error) => this.warn(error));
    this.notices.holdWhile(() => this.work.isClosed);
    this.work.events.on("operation", () => this.events.emit("change"));
    this.work.events.on("lost", (refusal) => {
      this.warn(refusal);
      this.events.emit("change");
    });
  }

  /** Finishes or takes back the landings that were cut short, and tells the person. */
  async recoverLandings(): Promise<void> {
    for (const note of await recoverLandings(this.work.store)) this.warn(note);
  }

  warn(problem: unknown): void {
    if (this.work.isClosed) return;
    const message = typeof problem === "string" ? problem : asRefusal(problem).message;
    this.ctx.ui.notify(plain(`Pions: ${message}`), "warning");
  }
}
