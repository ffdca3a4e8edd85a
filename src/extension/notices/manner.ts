import type { Stored } from "../../store/read.ts";
import type { Notice } from "./sender.ts";

/** What the record has in place of a tool call's id. */
export const RUN_COMMAND_CALL = "/pions run";
export const BUS_CALL = "pi.events";

/** Work that the model did not ask for never wakes it, and an extension's work stays out of its context. */
export function mannerOf({ operation }: Stored, configured: Notice["manner"]): Notice["manner"] {
  const { toolCallId } = operation.request.caller;
  if (toolCallId === BUS_CALL) return "aside";
  return toolCallId === RUN_COMMAND_CALL ? "card" : configured;
}
