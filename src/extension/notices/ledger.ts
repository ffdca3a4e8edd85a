import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";

export const USAGE_KIND = "pions";
/** The entry that stands for a reply which went to another tool, and so has no entry of its own. */
export const TOLD_ENTRY = "pions-told";

export const Telling = v.object({ told: v.array(v.string()) });

export const usageKey = (operationId: string): string => `usage:${operationId}`;

/**
 * What the session has been told, as keys. The session's own entries are the only record of that, so a message
 * that was dropped or lost in a crash counts as never sent (invariant 12).
 */
export class Ledger {
  /** The keys of replies in the current run, which are not all in the session yet. */
  readonly replied = new Set<string>();
  readonly #sessions: ExtensionContext["sessionManager"];
  readonly #keys = new Set<string>();
  /** The keys that have come since the model's last message. */
  #unread = new Set<string>();
  #scanned = 0;

  constructor(sessions: ExtensionContext["sessionManager"]) {
    this.#sessions = sessions;
  }

  /** Every branch counts: moving in the tree does not make news of what was told. */
  read(): ReadonlySet<string> {
    const entries = this.#sessions.getEntries();
    for (const entry of entries.slice(this.#scanned)) {
      if (entry.type === "message" && entry.message.role === "assistant") this.#unread = new Set();
      for (const key of keysIn(entry)) {
        if (!this.#keys.has(key)) this.#unread.add(key);
        this.#keys.add(key);
      }
    }
    this.#scanned = entries.length;
    return this.#keys;
  }

  /** Whether the model knew this when it wrote its last message. */
  hadRead(key: string): boolean {
    return this.read().has(key) && !this.#unread.has(key);
  }
}

function keysIn(entry: SessionEntry): readonly string[] {
  const told = (details: unknown, source: string): readonly string[] =>
    source.startsWith("pions") && v.is(Telling, details) ? details.told : [];
  if (entry.type === "custom_message") return told(entry.details, entry.customType);
  if (entry.type === "custom") return told(entry.data, entry.customType);
  if (entry.type === "usage") return entry.kind === USAGE_KIND && entry.note ? [usageKey(entry.note)] : [];
  return entry.type === "message" && entry.message.role === "toolResult"
    ? told(entry.message.details, entry.message.toolName)
    : [];
}
