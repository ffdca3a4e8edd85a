import type { BoundaryState } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../base/plain.ts";
import type { Verdict } from "../operation/evidence.ts";
import { type GuardMessage, textOf } from "../pi/messages.ts";

export const MARKS = ["met", "partly_met", "not_met"] as const;

export interface Item {
  readonly id: string;
  readonly text: string;
  readonly status: Verdict["status"];
}

/** Whether the run is about to end on an answer, with nobody else asking for more. */
export function isAnswered({ continue: continues, context }: BoundaryState): boolean {
  const last = context.contextMessages.at(-1);
  const hasAnswer = last?.role === "assistant" && last.stopReason === "stop" && textOf(last).trim() !== "";
  return hasAnswer && !continues && context.pendingMessages.length === 0;
}

/** The message that sends the agent back to what it has not marked or not met, while reminders are left. */
export function finalCheck(
  items: readonly Item[],
  remindersLeft: number,
  howToReport: string,
): GuardMessage | undefined {
  const open = items.filter(({ status }) => status !== "met");
  if (open.length === 0 || remindersLeft <= 0) return undefined;
  const content = [
    "Before you finish, these requirements are unmarked or not met:",
    ...open.map(({ id, text, status }) => `${id}. (${status.replace("_", " ")}) ${oneLine(text, 500)}`),
    `Meet those that you can. ${howToReport}`,
  ].join("\n");
  return { customType: "pions-final-check", content, display: true };
}
