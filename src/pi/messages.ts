import type { AssistantMessage } from "@earendil-works/pi-ai";
import type {
  AgentToolResult,
  BoundaryResult,
  BoundaryState,
  CustomMessageEntryDraft,
} from "@earendil-works/pi-coding-agent";

import { type TUnsafe, Type } from "typebox";

/** A plain `enum`, since some providers refuse the `anyOf` that a union becomes. */
export function oneOf<const Word extends string>(words: readonly Word[]): TUnsafe<Word> {
  return Type.Unsafe<Word>({ type: "string", enum: words });
}

export type GuardMessage = Omit<CustomMessageEntryDraft, "type">;

export function textOf({ content }: AssistantMessage): string {
  return content.flatMap((part) => (part.type === "text" ? part.text : [])).join("");
}

export function toolText(text: string, isError = false): AgentToolResult<undefined> {
  return { content: [{ type: "text", text }], details: undefined, isError };
}

/** Adds a message at a boundary and asks for one more request, keeping what other extensions proposed. */
export function withMessage(boundary: Pick<BoundaryState, "entries">, message: GuardMessage): BoundaryResult {
  return { entries: [...boundary.entries, { type: "custom_message", ...message }], continue: true };
}

/** What Pi's `bash` says for a command that printed nothing. */
export const NO_OUTPUT = "(no output)";

/** Pi puts this between the two parts of a summary that splits a turn. */
export const TURN_HEADING = "\n\n---\n\n**Turn Context (split turn):**";
