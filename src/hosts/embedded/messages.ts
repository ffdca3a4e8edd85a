import * as v from "valibot";

const cells = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2000));

/** Keys and output travel as a frame's payload. */
export const ToTerminal = v.variant("type", [
  v.object({ type: v.literal("keys") }),
  v.object({ type: v.literal("resize"), columns: cells, rows: cells }),
]);
export type ToTerminal = v.InferOutput<typeof ToTerminal>;

export const FromTerminal = v.object({ type: v.literal("output") });
export type FromTerminal = v.InferOutput<typeof FromTerminal>;

/** One line of JSON on a launcher's standard input. `host` is the name under which it places the worker. */
export const TerminalOrder = v.object({
  folder: v.string(),
  host: v.string(),
  environment: v.record(v.string(), v.string()),
});
export type TerminalOrder = v.InferOutput<typeof TerminalOrder>;
